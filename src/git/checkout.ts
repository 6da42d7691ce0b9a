import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { litterOf } from '../config/ecosystems/detect.ts';
import { projectAt } from '../config/ecosystems/files.ts';
import { loadConfig } from '../config/load.ts';
import { topOf } from '../config/paths.ts';
import { KelixError } from '../util/errors.ts';
import { readIfThere } from '../util/files.ts';
import { count, oneLine } from '../util/text.ts';
import { type GitOptions, runGit, splitZ } from './git.ts';
import { porcelain } from './porcelain.ts';
import { RUN_BRANCH } from './refs.ts';
import { type Author, Repository } from './repository.ts';

const STAND_IN: Author = { name: 'Kelix', email: 'kelix@localhost' };

/** The repository that the owner works in. */
export class Checkout extends Repository {
  /** The project's folder, and the top of its repository. */
  readonly root: string;
  readonly top: string;
  /** Differs from `gitDir` when the checkout is itself a linked worktree. */
  readonly commonDir: string;
  /** Its effective git settings, by lowercase key. */
  readonly settings: Map<string, string>;

  private constructor(root: string, gitDir: string, settings: Map<string, string>) {
    const name = process.env.GIT_AUTHOR_NAME || settings.get('user.name');
    const email = process.env.GIT_AUTHOR_EMAIL || settings.get('user.email') || process.env.EMAIL;
    super(gitDir, name && email ? { name, email } : STAND_IN, relative(topOf(root), root));
    this.root = root;
    this.top = topOf(root);
    this.commonDir = commonDirOf(gitDir);
    this.settings = settings;
  }

  static async open(root: string): Promise<Checkout> {
    const gitDir = gitDirOf(root);
    if (!gitDir)
      throw new KelixError(
        `${root} is not in a git repository. Run \`git init\` there and commit your files, or give --path.`,
      );
    const text = await porcelain(root, ['config', '--list', '-z']);
    const pairs = splitZ(text).map((entry): [string, string] => {
      const [key = '', ...value] = entry.split('\n');
      return [key, value.length ? value.join('\n') : 'true'];
    });
    return new Checkout(root, gitDir, new Map(pairs));
  }

  protected override get place(): GitOptions {
    return { cwd: this.top };
  }

  override get hooksOff(): string[] {
    const events = [...this.settings.keys()].filter((key) => /^hook\..+\.event$/.test(key));
    return events.map((key) => key.replace(/event$/, 'enabled=false'));
  }

  /** A driver that keeps one side, or both, can make a change look merged. */
  protected override get driversOff(): string[] {
    const own = [...this.settings.keys()].filter((key) => /^merge\..+\.driver$/.test(key));
    return [...own, 'merge.union.driver'].map((key) => `${key}=false`);
  }

  get hasIdentity(): boolean {
    return this.author !== STAND_IN;
  }

  async head(): Promise<string> {
    const { text, code, stderr } = await this.git(['rev-parse', '-q', '--verify', 'HEAD'], { accept: [1, 128] });
    if (code === 128) throw new KelixError(stderr.trim());
    if (!text)
      throw new KelixError('this repository has no commits yet. Make one first: git commit --allow-empty -m "Start"');
    return text;
  }

  /** Null on a detached HEAD. */
  async branch(): Promise<string | null> {
    return (await this.git(['branch', '--show-current'])).text || null;
  }

  /** This checkout and those linked to it. `detachedAt` is the commit of one that is on no branch. */
  async worktrees(): Promise<{ path: string; detachedAt?: string }[]> {
    const { text } = await this.git(['worktree', 'list', '--porcelain', '-z']);
    return text
      .split('\0\0')
      .filter(Boolean)
      .map((entry) => {
        const [path = '', head = '', kind] = entry.split('\0');
        return {
          path: path.replace('worktree ', ''),
          detachedAt: kind === 'detached' ? head.replace('HEAD ', '') : undefined,
        };
      });
  }

  /** Whether a branch of the owner's own holds a commit. A run's does not count, since `clean` may remove it. */
  async isOnOwnersBranch(commit: string, runBranch: string): Promise<boolean> {
    const { text } = await this.git(['branch', '--format=%(refname)', '--contains', commit], { accept: [129] });
    return text
      .split('\n')
      .some((ref) => ref.startsWith('refs/') && !RUN_BRANCH.test(ref) && ref !== `refs/heads/${runBranch}`);
  }

  /** Changed, staged and untracked files. */
  async uncommitted(): Promise<string[]> {
    const status = ['--no-optional-locks', 'status', '--porcelain', '-z', '--no-renames', '--untracked-files=all'];
    return splitZ(await porcelain(this.root, status)).map((row) => this.fromRoot(row.slice(3)));
  }

  /** Puts a commit's version of these paths into the index, and leaves the files as they are. */
  async stage(commit: string, paths: string[]): Promise<void> {
    if (paths.length)
      await porcelain(this.root, ['reset', '-q', commit, '--', ...paths.map((path) => `:(literal)${path}`)]);
  }

  /** Those of the paths that git would not add. That is all of them if one lies behind a link. */
  async ignored(paths: string[]): Promise<string[]> {
    if (paths.length === 0) return [];
    const { code, text } = await this.git(['check-ignore', '-z', '--stdin'], {
      input: paths.map(this.fromTop).join('\0'),
      accept: [1, 128],
    });
    return code === 128 ? paths : splitZ(text).map(this.fromRoot);
  }

  async refs(...prefixes: string[]): Promise<string[]> {
    return (await this.git(['for-each-ref', '--format=%(refname)', ...prefixes])).text.split('\n').filter(Boolean);
  }

  /** What a fresh clone would know: the tags, the main branches and the remotes' branches, as lines of packed-refs. */
  async refsOfClone(): Promise<string> {
    const format = '--format=%(HEAD)%(objectname) %(refname)';
    const { text } = await this.git(['for-each-ref', format, 'refs/tags', 'refs/remotes', 'refs/heads']);
    const isWanted = (row: string) =>
      row.startsWith('*') || !/ refs\/heads\/(?!(main|master|develop|trunk)$)/.test(row);
    return text
      .split('\n')
      .map((row) => (row && isWanted(row) ? `${row.slice(1)}\n` : ''))
      .join('');
  }

  /** Ignore rules for what is never work. */
  async litter(): Promise<string[]> {
    const { junit, keep } = loadConfig(this.root).verify;
    const kept = await this.withoutTracked(keep.map((path) => `/${path.replace(/\/?$/, '/')}`));
    const own = [...junit.map((report) => `/${report}`), ...kept.map((rule) => rule.slice(0, -1))];
    return [...own, ...(await this.withoutTracked(litterOf(projectAt(this.root))))];
  }

  /** Leaves out the rules for folders that hold tracked files, since those are no mere build folders. */
  async withoutTracked(given: string[]): Promise<string[]> {
    const rules: string[] = [];
    for (const rule of given) {
      const files = /^\/.*\/$/.test(rule) && `:(glob)${this.fromTop(rule.slice(1))}**`;
      const isThere = files && (rule.includes('*') || existsSync(join(this.root, rule)));
      if (!isThere || !(await this.git(['ls-files', '--', files])).text) rules.push(rule);
    }
    return rules;
  }

  /** A partial clone may lack the files that its sparse checkout leaves out, and a worktree has them all. */
  async fetchMissing(): Promise<void> {
    const remote = [...this.settings.keys()].map((key) => /^remote\.(.+)\.promisor$/.exec(key)?.[1]).find(Boolean);
    if (!remote) return;
    const { text } = await this.git(['rev-list', '--objects', '--missing=print', '--no-walk', 'HEAD', '--']);
    const missing = text.match(/(?<=^\?)\w+/gm);
    if (!missing) return;
    const fetch = ['fetch', remote, '--no-tags', '--no-write-fetch-head', '--recurse-submodules=no', '--stdin'];
    const options = {
      input: `${missing.join('\n')}\n`,
      settings: ['fetch.negotiationAlgorithm=noop'],
      accept: [1, 128],
    };
    const { code, stderr } = await this.git([...fetch, '--filter=blob:none'], options);
    if (code)
      throw new KelixError(
        `this partial clone lacks ${count(missing.length, 'file')} that a run needs, and ${remote} did not give them: ${oneLine(stderr, 200)}. Connect to it, and run again.`,
        1,
      );
  }

  /** The ignore rules that are in no commit. */
  privateIgnoreRules(): string {
    const configured = this.settings.get('core.excludesfile')?.replace(/^~(?=\/)/, homedir());
    const global = configured ?? join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/ignore');
    return [resolve(this.top, global), join(this.commonDir, 'info/exclude')]
      .map((file) => readIfThere(file) ?? '')
      .join('\n');
  }
}

export function gitDirOf(root: string): string | undefined {
  const top = topOf(root);
  const dotGit = join(top, '.git');
  const linked = /^gitdir: (.+)/.exec(readIfThere(dotGit) ?? '')?.[1];
  const gitDir = linked ? resolve(top, linked.trim()) : dotGit;
  return existsSync(join(gitDir, 'HEAD')) ? gitDir : undefined;
}

export const commonDirOf = (gitDir: string): string =>
  resolve(gitDir, readIfThere(join(gitDir, 'commondir'))?.trim() ?? '.');

export async function requireRecentGit(): Promise<string> {
  const version = (await runGit(['--version'])).text.replace('git version ', '');
  const [major = 0, minor = 0] = version.split('.').map(Number);
  if (major * 1000 + minor < 2038) throw new KelixError(`git ${version} is too old. Install git 2.38 or later.`);
  return version;
}
