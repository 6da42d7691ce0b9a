import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { KelixError } from '../util/errors.ts';
import { namesIn, readIfThere } from '../util/files.ts';
import { type GitOptions, type GitResult, runGit, splitZ } from './git.ts';
import { type Author, Repository } from './repository.ts';

const STAND_IN: Author = { name: 'Kelix', email: 'kelix@localhost' };

/** The repository that the owner works in. */
export class Checkout extends Repository {
  readonly root: string;
  /** Differs from `gitDir` when the checkout is itself a linked worktree. */
  readonly commonDir: string;
  /** Its effective git settings, by lowercase key. */
  readonly settings: Map<string, string>;

  private constructor(root: string, gitDir: string, settings: Map<string, string>) {
    const name = process.env.GIT_AUTHOR_NAME || settings.get('user.name');
    const email = process.env.GIT_AUTHOR_EMAIL || settings.get('user.email') || process.env.EMAIL;
    super(gitDir, name && email ? { name, email } : STAND_IN);
    this.root = root;
    this.commonDir = commonDirOf(gitDir);
    this.settings = settings;
  }

  static async open(root: string): Promise<Checkout> {
    const gitDir = gitDirOf(root);
    if (!gitDir)
      throw new KelixError(
        `${root} is not in a git repository. Run \`git init\` there and commit your files, or give --path.`,
      );
    const { text } = await runGit(['config', '--list', '-z'], { cwd: root });
    const pairs = splitZ(text).map((entry): [string, string] => {
      const [key = '', ...value] = entry.split('\n');
      return [key, value.length ? value.join('\n') : 'true'];
    });
    return new Checkout(root, gitDir, new Map(pairs));
  }

  /** For only reading: without the settings, which take a process to get. Undefined outside a repository. */
  static peek(root: string): Checkout | undefined {
    const gitDir = gitDirOf(root);
    return gitDir === undefined ? undefined : new Checkout(root, gitDir, new Map());
  }

  override git(args: string[], options: GitOptions = {}): Promise<GitResult> {
    return runGit(args, { cwd: this.root, ...options });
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
    const named = /^ref: refs\/heads\/(.+)/.exec(readIfThere(join(this.gitDir, 'HEAD')) ?? '')?.[1] ?? null;
    // With the reftable format the file is only a stub.
    return named === '.invalid' ? (await this.git(['branch', '--show-current'])).text || null : named;
  }

  /** Starts no process while the ref is a file of its own, as a ref that was just written is. */
  async tipOf(branch: string): Promise<string | undefined> {
    const loose = readIfThere(join(this.commonDir, 'refs/heads', branch))?.trim();
    return loose && /^[0-9a-f]+$/.test(loose) ? loose : this.resolve(`refs/heads/${branch}`);
  }

  /** Also true during a rebase of it, when git lists no branch for the worktree. */
  async isCheckedOut(branch: string): Promise<boolean> {
    const gitDirs = [
      this.commonDir,
      ...namesIn(join(this.commonDir, 'worktrees')).map((name) => join(this.commonDir, 'worktrees', name)),
    ];
    const busy = gitDirs.flatMap((dir) =>
      ['rebase-merge/head-name', 'rebase-apply/head-name', 'BISECT_START'].map((name) => readIfThere(join(dir, name))),
    );
    if (busy.some((name) => name?.trim().endsWith(branch))) return true;
    return (await this.git(['for-each-ref', '--format=%(worktreepath)', `refs/heads/${branch}`])).text !== '';
  }

  /** Changed, staged and untracked files. */
  async uncommitted(): Promise<string[]> {
    const { text } = await this.git(['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all']);
    return splitZ(text).map((row) => row.slice(3));
  }

  async refs(prefix: string): Promise<string[]> {
    return (await this.git(['for-each-ref', '--format=%(refname)', prefix])).text.split('\n').filter(Boolean);
  }

  /** The ignore rules that are in no commit. */
  privateIgnoreRules(): string {
    const configured = this.settings.get('core.excludesfile')?.replace(/^~(?=\/)/, homedir());
    const global = configured ?? join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/ignore');
    return [resolve(this.root, global), join(this.commonDir, 'info/exclude')]
      .map((file) => readIfThere(file) ?? '')
      .join('\n');
  }
}

export function gitDirOf(root: string): string | undefined {
  const dotGit = join(root, '.git');
  const linked = /^gitdir: (.+)/.exec(readIfThere(dotGit) ?? '')?.[1];
  const gitDir = linked ? resolve(root, linked.trim()) : dotGit;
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
