import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { folderNameOf, PATHS, RUNTIME_RULES } from '../config/paths.ts';
import { MB, readIfThere, readUntrusted, remove, unlockFolders, writeFile } from '../util/files.ts';
import { hash } from '../util/text.ts';
import { Checkout } from './checkout.ts';
import { SUBMODULE_MODE } from './diff.ts';
import { type GitOptions, splitZ } from './git.ts';
import { followAgentsIndex } from './ignored.ts';
import { RunRepository } from './run-repository.ts';
import { addAll, undoLineEnds } from './staging.ts';

export interface WorktreeFiles {
  tree: string;
  /** Submodules with an edit inside. */
  editedSubmodules: string[];
  /** New text files that an ignore rule has kept out of the tree. */
  leftOut: { path: string; text: string }[];
}

/**
 * A folder of files with two views. The runner uses the run repository and an index of its own. Whatever runs in
 * the folder finds a throwaway git folder, made anew each time, so none of its commits, refs, hooks or settings
 * can steer the runner or reach a later iteration.
 */
export class Worktree {
  readonly repository: RunRepository;
  /** The top of the repository's files, and the project's folder among them. */
  readonly top: string;
  readonly path: string;
  readonly #private: string;
  readonly #branch: string;
  readonly #outer: Checkout;
  #submodules = new Map<string, { worktree: Worktree; tree: string }>();
  #began = '';
  #excluded: string[] = [];
  /** Submodules that the runner has no copy of, and whose folders it leaves alone. */
  #unwatched: string[] = [];
  #ignoreRules: string | undefined;

  /** `within` is set for a submodule. */
  constructor(repository: RunRepository, folder: string, branch: string, within?: { top: string; outer: Checkout }) {
    this.repository = repository;
    this.top = within?.top ?? join(folder, 'files', folderNameOf(repository.source.root));
    this.path = join(this.top, repository.prefix);
    this.#outer = within?.outer ?? repository.source;
    this.#private = folder;
    this.#branch = branch;
  }

  /** What a program that works here has to be able to write. */
  get writable(): string[] {
    return [this.top, ...this.#gitDirs()];
  }

  /** Names the job whose files it holds, for a runner that finds it after a crash. */
  get label(): string | undefined {
    return readIfThere(join(this.#private, 'label'));
  }

  set label(text: string) {
    writeFile(join(this.#private, 'label'), text);
  }

  /** Makes the tracked files those of `content`, with `head` as the commit that git shows as checked out. */
  async checkout(head: string, content = head): Promise<void> {
    this.#repairFolder();
    await this.#git(['read-tree', '--reset', '-u', content]);
    this.#began = content;
    fs.mkdirSync(this.path, { recursive: true });
    this.#renewGitDir(head);
    this.#shareIndex();
    if (this.#submodules.size || fs.existsSync(join(this.top, '.gitmodules'))) await this.#checkoutSubmodules(content);
  }

  /** The files as they are now, committed or not. */
  async readFiles(): Promise<WorktreeFiles> {
    this.#repairFolder();
    const staging = { top: this.top, git: this.#git.bind(this) };
    const { fromRoot } = this.repository;
    await addAll(staging, [...this.#submodules.keys(), ...this.#unwatched]);
    const agentsIndex = join(this.#gitDir, 'index');
    const leftOut = await followAgentsIndex(staging, {
      agentsIndex,
      neverWork: join(this.#private, 'never-work'),
      fromRoot,
    });
    await undoLineEnds(staging, this.#began);
    await this.#addIgnoredRecords();
    const editedSubmodules: string[] = [];
    for (const [path, { worktree, tree }] of this.#submodules) {
      const inner = await worktree.readFiles();
      if (inner.tree !== tree || inner.editedSubmodules.length) editedSubmodules.push(fromRoot(path));
    }
    return { tree: (await this.#git(['write-tree'])).text, editedSubmodules, leftOut };
  }

  /** The message of the agent's last commit. It is read as a file, since git would obey the agent's settings. */
  get commitMessage(): string | undefined {
    return readUntrusted(this.#gitDir, 'COMMIT_EDITMSG', MB)?.slice(0, 8000);
  }

  /** Everything that git does not track, ignored or not, from the top. A folder stands for all that is in it. */
  async untracked(): Promise<string[]> {
    this.#repairFolder();
    const own = splitZ((await this.#git(['ls-files', '-z', '--others', '--directory'])).text).map((path) =>
      path.replace(/\/$/, ''),
    );
    for (const [path, { worktree }] of this.#submodules)
      own.push(...(await worktree.untracked()).map((inner) => `${path}/${inner}`));
    return own;
  }

  /** The tracked files with these names, at any depth. */
  async tracked(names: string[]): Promise<string[]> {
    const { text } = await this.#git(['ls-files', '-z', '--', ...names.map((name) => `:(glob)**/${name}`)]);
    return splitZ(text).map(this.repository.fromRoot);
  }

  /** Deletes what only the ignore rules of work that did not land had hidden. */
  async tidy(): Promise<void> {
    await this.#git(['clean', '-ffdq']);
    for (const { worktree } of this.#submodules.values()) await worktree.tidy();
  }

  /** Keeps these paths out of all work, whatever becomes of .gitignore. */
  exclude(paths: string[]): void {
    this.#excluded = paths;
    this.#ignoreRules = undefined;
    writeFile(join(this.#gitDir, 'info/exclude'), this.#rules());
    for (const [path, { worktree }] of this.#submodules) {
      worktree.exclude(
        paths.filter((inner) => inner.startsWith(`${path}/`)).map((inner) => inner.slice(path.length + 1)),
      );
    }
  }

  /** Takes over the worktree of a runner that died. False if there is none. */
  async recover(began: string): Promise<boolean> {
    const rules = readIfThere(join(this.#private, 'exclude'));
    // A runner of format 1 or 2 left its files there.
    const earlier = join(this.#private, 'tree');
    if (fs.existsSync(earlier)) {
      fs.mkdirSync(dirname(this.top), { recursive: true });
      fs.renameSync(earlier, this.top);
    }
    if (rules === undefined || !fs.existsSync(this.top)) return false;
    this.#began = began;
    this.#ignoreRules = rules;
    // Without this list, what setup made could not be told from work.
    if (!fs.existsSync(join(this.#private, 'never-work'))) writeFile(join(this.#private, 'never-work'), '*\n');
    // Its index may be torn, or name objects that never reached the disk.
    for (const name of ['index', 'index.lock']) remove(join(this.#private, name));
    await this.#git(['read-tree', began]);
    this.#unwatched = [...(await this.repository.entries(began, []))].flatMap(([path, { mode }]) =>
      mode === SUBMODULE_MODE ? this.repository.fromTop(path) : [],
    );
    return true;
  }

  destroy(): void {
    remove(this.#private);
    this.#submodules.clear();
    this.#excluded = [];
    this.#ignoreRules = undefined;
  }

  /** An owner who ignores all of .kelix/ still wants what the agent wrote there. */
  async #addIgnoredRecords(): Promise<void> {
    const written = [PATHS.skills, PATHS.memory, PATHS.phases, PATHS.roadmap]
      .map(this.repository.fromTop)
      .filter((path) => fs.lstatSync(join(this.top, path), { throwIfNoEntry: false }));
    if (written.length === 0) return;
    const { text } = await this.#git(['check-ignore', '--no-index', '-z', '--stdin'], {
      input: written.join('\0'),
      accept: [1, 128],
    });
    if (text) await this.#git(['add', '-f', '--', ...splitZ(text)], { accept: [128] });
  }

  get #gitDir(): string {
    return join(this.#private, 'git');
  }

  #gitDirs(): string[] {
    return [this.#gitDir, ...[...this.#submodules.values()].flatMap(({ worktree }) => worktree.#gitDirs())];
  }

  #git(args: string[], options: GitOptions = {}) {
    this.#rules();
    const env = { GIT_WORK_TREE: this.top, GIT_INDEX_FILE: join(this.#private, 'index'), ...options.env };
    return this.repository.git(args, {
      ...options,
      cwd: this.top,
      env,
      settings: [`core.excludesFile=${join(this.#private, 'exclude')}`],
    });
  }

  #rules(): string {
    if (this.#ignoreRules === undefined) {
      const { source, prefix, litter, neverWork } = this.repository;
      const literal = (path: string) => path && `/${path.replace(/[\\*?[\] !#]/g, '\\$&')}`;
      const textOf = (rules: string[]) =>
        [
          ...[...rules, ...RUNTIME_RULES.map((rule) => `/.kelix${rule}`), '/.kiro/agents/kelix-run.json'].map((rule) =>
            rule.startsWith('/') ? literal(prefix) + rule : rule,
          ),
          ...this.#excluded.map(literal),
          '',
        ].join('\n');
      this.#ignoreRules = `${source.privateIgnoreRules()}\n${textOf(litter)}`;
      writeFile(join(this.#private, 'never-work'), textOf(neverWork));
      writeFile(join(this.#private, 'exclude'), this.#ignoreRules);
    }
    return this.#ignoreRules;
  }

  /** An agent can lock its folders, delete the whole, or put a link to the owner's in its place. */
  #repairFolder(): void {
    unlockFolders(this.top);
    if (fs.lstatSync(this.top, { throwIfNoEntry: false })?.isDirectory()) return;
    remove(this.top);
    fs.mkdirSync(this.top, { recursive: true });
  }

  #renewGitDir(head: string): void {
    remove(this.#gitDir);
    const files = {
      ...this.repository.seed,
      HEAD: `ref: refs/heads/${this.#branch}\n`,
      [`refs/heads/${this.#branch}`]: `${head}\n`,
      'info/exclude': this.#rules(),
    };
    for (const [name, text] of Object.entries(files)) if (text) writeFile(join(this.#gitDir, name), text);
  }

  #shareIndex(): void {
    remove(join(this.top, '.git'));
    // git compares file times with the index's own to notice quick edits.
    const { atime, mtime } = fs.statSync(join(this.#private, 'index'));
    fs.copyFileSync(join(this.#private, 'index'), join(this.#gitDir, 'index'));
    fs.utimesSync(join(this.#gitDir, 'index'), atime, mtime);
    fs.writeFileSync(join(this.top, '.git'), `gitdir: ${this.#gitDir}\n`);
  }

  async #checkoutSubmodules(content: string): Promise<void> {
    const before = this.#submodules;
    this.#submodules = new Map();
    this.#unwatched = [];
    for (const [own, { mode, id }] of await this.repository.entries(content, [])) {
      if (mode !== SUBMODULE_MODE) continue;
      const path = this.repository.fromTop(own);
      if (!this.repository.hasSubmodule(own)) {
        this.#unwatched.push(path);
        continue;
      }
      const worktree = before.get(path)?.worktree ?? (await this.#openSubmodule(path));
      await worktree.checkout(id);
      this.#submodules.set(path, { worktree, tree: await worktree.repository.treeOf(id) });
    }
  }

  async #openSubmodule(path: string): Promise<Worktree> {
    const folder = join(this.#private, 'modules', hash(path));
    const source = await Checkout.open(join(this.repository.source.top, path));
    const repository = await RunRepository.open(join(folder, 'repo.git'), source, this.#outer);
    return new Worktree(repository, folder, this.#branch, { top: join(this.top, path), outer: this.#outer });
  }
}
