import { posix } from 'node:path';
import { decode, requireRoom } from '../util/files.ts';
import { type FileChange, parseDiff } from './diff.ts';
import { GitFailed, type GitOptions, type GitResult, quotePath, runGit, splitZ } from './git.ts';

export interface Author {
  name: string;
  email: string;
}

export interface TreeEntry {
  mode: string;
  id: string;
}

export interface NewFile {
  bytes: Buffer;
  executable?: boolean;
}

/** New content, an existing object, or null to delete. */
export type FileEdits = Map<string, NewFile | TreeEntry | null>;

export const FOLDER_MODE = '040000';

/** Whole folders first, then deletions, since a file may take the place of a folder, or the reverse. */
const turnOf = (edit: NewFile | TreeEntry | null) => (!edit ? 1 : 'mode' in edit && edit.mode === FOLDER_MODE ? 0 : 2);

export const modeOf = ({ executable }: NewFile): string => (executable ? '100755' : '100644');

export interface GitObject {
  type: string;
  id: string;
  bytes: Buffer;
}

export interface MergeResult {
  tree: string;
  conflicts: string[];
}

export interface CommitRequest {
  /** A tree id; the first parent's tree if absent. */
  tree?: string;
  parents: string[];
  message: string;
  files?: FileEdits;
  /** The owner if absent. */
  author?: Author;
}

/**
 * Reads and makes git objects, without a worktree or an index. Its methods take and give paths from the project's
 * root, so in a monorepo one may start with "../". `git` itself runs at the top.
 */
export class Repository {
  readonly gitDir: string;
  readonly author: Author;
  /** The project's folder in the repository. Empty if it is the whole of it. */
  readonly prefix: string;

  constructor(gitDir: string, author: Author, prefix: string) {
    this.gitDir = gitDir;
    this.author = author;
    this.prefix = prefix;
  }

  fromTop = (path: string): string => (this.prefix ? posix.join(this.prefix, path) : path);

  fromRoot = (path: string): string => (this.prefix ? posix.relative(`/${this.prefix}`, `/${path}`) || '.' : path);

  /** How git finds this repository. */
  protected get place(): GitOptions {
    return { cwd: this.gitDir, env: { GIT_DIR: this.gitDir } };
  }

  /** Settings against the hooks in the owner's config, which `core.hooksPath` does not reach. */
  get hooksOff(): string[] {
    return [];
  }

  async git(args: string[], options: GitOptions = {}): Promise<GitResult> {
    const { cwd, env } = this.place;
    const settings = [...this.hooksOff, ...(options.settings ?? [])];
    try {
      return await runGit(args, { cwd, ...options, settings, env: { ...env, ...options.env } });
    } catch (error) {
      // git has no exit code for a full disk, and its message may quote any path.
      if (error instanceof GitFailed) requireRoom(this.gitDir);
      throw error;
    }
  }

  async resolve(revision: string): Promise<string | undefined> {
    return (
      (await this.git(['rev-parse', '-q', '--verify', '--end-of-options', revision], { accept: [1, 128] })).text ||
      undefined
    );
  }

  async treeOf(commit: string): Promise<string> {
    return (await this.git(['rev-parse', `${commit}^{tree}`])).text;
  }

  async isAncestor(older: string, newer: string): Promise<boolean> {
    return (
      older === newer ||
      (await this.git(['merge-base', '--is-ancestor', older, newer], { accept: [1, 128] })).code === 0
    );
  }

  async mergeBase(one: string, other: string): Promise<string | undefined> {
    return (await this.git(['merge-base', one, other], { accept: [1, 128] })).text || undefined;
  }

  async readBytes(commit: string, path: string): Promise<Buffer | undefined> {
    const { code, bytes } = await this.git(['cat-file', 'blob', `${commit}:${this.fromTop(path)}`], { accept: [128] });
    return code === 0 ? bytes : undefined;
  }

  async read(commit: string, path: string): Promise<string | undefined> {
    const bytes = await this.readBytes(commit, path);
    return bytes && decode(bytes).text;
  }

  /** The files and folders at these paths, in one process. A link is followed while it stays inside the commit. */
  async objects(commit: string, paths: string[]): Promise<Map<string, GitObject>> {
    const asked = paths.filter((path) => !path.includes('\n'));
    if (asked.length === 0) return new Map();
    const input = asked.map((path) => `${commit}:${this.fromTop(path)}\n`).join('');
    const { bytes } = await this.git(['cat-file', '--batch', '--follow-symlinks'], { input });
    return parseBatch(bytes, asked);
  }

  /** The files at or below these paths. */
  async entries(commit: string, paths: string[]): Promise<Map<string, TreeEntry>> {
    const { text } = await this.git(['ls-tree', '-r', '-z', '--full-tree', commit, '--', ...paths.map(this.fromTop)], {
      env: { GIT_LITERAL_PATHSPECS: '1' },
    });
    return new Map(
      splitZ(text).map((row) => {
        const [mode = '', , id = ''] = row.split(/[ \t]/, 3);
        return [this.fromRoot(row.slice(row.indexOf('\t') + 1)), { mode, id }];
      }),
    );
  }

  /** The paths inside a tree object. */
  async namesIn(tree: string): Promise<string[]> {
    return splitZ((await this.git(['ls-tree', '-r', '-z', '--name-only', '--full-tree', tree])).text);
  }

  /** The edits that give these paths the content that they have in a commit. */
  async versionsIn(commit: string, paths: string[]): Promise<FileEdits> {
    const entries = paths.length
      ? await this.entries(commit, paths.length > 200 ? [] : paths)
      : new Map<string, TreeEntry>();
    return new Map(paths.map((path) => [path, entries.get(path) ?? null]));
  }

  async changedPaths(from: string, to: string, pathspecs: string[] = []): Promise<string[]> {
    if (from === to) return [];
    const specs = pathspecs.map((spec) => (spec.startsWith(':(top') ? spec : `:(literal)${this.fromTop(spec)}`));
    const { text } = await this.git(['diff-tree', '-r', '-z', '--name-only', '--no-renames', from, to, '--', ...specs]);
    return splitZ(text).map(this.fromRoot);
  }

  /** Every file as text, so that no attribute or NUL byte hides a line from the gate. */
  async diff(from: string, to: string): Promise<FileChange[]> {
    const flags = [
      '-r',
      '-z',
      '-M',
      '--raw',
      '-p',
      '-U0',
      '--text',
      '--full-index',
      '--no-ext-diff',
      '--no-textconv',
      '--ignore-submodules=none',
    ];
    return parseDiff((await this.git(['diff-tree', ...flags, from, to])).text).map((change) => ({
      ...change,
      path: this.fromRoot(change.path),
      oldPath: this.fromRoot(change.oldPath),
    }));
  }

  /** What one commit changed, for reading. */
  async patch(commit: string): Promise<string> {
    return (await this.git(['diff-tree', '-r', '-M', '-p', '--no-ext-diff', `${commit}^`, commit])).text;
  }

  /** Makes a commit in one process, and moves no ref. */
  async commit(request: CommitRequest): Promise<string> {
    return (await this.commitWithTree(request)).commit;
  }

  async commitWithTree(request: CommitRequest): Promise<{ commit: string; tree: string }> {
    const { tree, parents, message, files = new Map(), author = this.author } = request;
    const data = (content: Buffer) => [`data ${content.length}\n`, content, '\n'];
    const clean = (text: string) => text.replace(/[<>\n]/g, '');
    const stream = [
      `commit refs/kelix/scratch\nmark :1\ncommitter ${clean(author.name)} <${clean(author.email)}> now\n`,
      ...data(Buffer.from(`${message}\n`)),
      ...parents.map((parent, index) => `${index ? 'merge' : 'from'} ${parent}\n`),
      tree ? `M ${FOLDER_MODE} ${tree} ""\n` : '',
      ...[...files]
        .toSorted(([, a], [, b]) => turnOf(a) - turnOf(b))
        .flatMap(([own, edit]) => {
          const path = this.fromTop(own);
          if (edit === null) return `D ${quotePath(path)}\n`;
          return 'bytes' in edit
            ? [`M ${modeOf(edit)} inline ${quotePath(path)}\n`, ...data(edit.bytes)]
            : `M ${edit.mode} ${edit.id} ${quotePath(path)}\n`;
        }),
      '\nget-mark :1\nls :1 ""\nreset refs/kelix/scratch\n\ndone\n',
    ];
    const input = Buffer.concat(stream.map((part) => Buffer.from(part)));
    const { text } = await this.git(['fast-import', '--quiet', '--done', '--date-format=now'], { input });
    const [commit = '', , , written = ''] = text.split(/\s/);
    return { commit, tree: written };
  }

  /** Merges two commits. The tree holds conflict markers in the paths that are named. */
  async merge(ours: string, theirs: string, how?: 'without drivers'): Promise<MergeResult> {
    const { text, code } = await this.git(
      ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ours, theirs],
      { ...this.placeToMerge, accept: [1], settings: how ? this.driversOff : [] },
    );
    const [tree = '', ...conflicts] = splitZ(text);
    return {
      tree,
      conflicts: code && !conflicts.length ? ['a renamed folder'] : [...new Set(conflicts.map(this.fromRoot))],
    };
  }

  /** Merges by history while `theirs` still descends from `since`, and otherwise what changed since then. */
  async mergeOnto(ours: string, theirs: string, since: string): Promise<MergeResult> {
    return (await this.isAncestor(since, theirs)) ? this.merge(ours, theirs) : this.mergeSince(since, ours, theirs);
  }

  /** Merges what two commits changed since `base`, whatever their histories say. */
  async mergeSince(base: string, ours: string, theirs: string, how?: 'without drivers'): Promise<MergeResult> {
    const settings = ['user.name=Kelix', 'user.email=kelix@localhost'];
    const onBase = async (commit: string) =>
      (await this.git(['commit-tree', '-p', base, '-m', commit, `${commit}^{tree}`], { settings })).text;
    return this.merge(...(await Promise.all([onBase(ours), onBase(theirs)])), how);
  }

  /** Where git finds the attributes and the drivers for a merge. */
  protected get placeToMerge(): GitOptions {
    return this.place;
  }

  protected get driversOff(): string[] {
    return [];
  }
}

/** Each answer is a line and, unless the path is missing, as many bytes as that line says. */
function parseBatch(output: Buffer, paths: string[]): Map<string, GitObject> {
  const objects = new Map<string, GitObject>();
  let at = 0;
  for (const path of paths) {
    const end = output.indexOf('\n', at);
    const [, id, type = '', size] = /^(?:([0-9a-f]+) )?([a-z]+) (\d+)$/.exec(output.toString('utf8', at, end)) ?? [];
    at = size === undefined ? end + 1 : end + Number(size) + 2;
    if (id) objects.set(path, { type, id, bytes: output.subarray(end + 1, at - 1) });
  }
  return objects;
}
