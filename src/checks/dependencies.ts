import { lstatSync, readdirSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { detectSetup } from '../config/ecosystems/detect.ts';
import { type ProjectFiles, projectAt } from '../config/ecosystems/files.ts';
import { hookScripts } from '../config/ecosystems/node.ts';
import { column, type Ecosystem } from '../config/ecosystems/table.ts';
import { isRecordPath } from '../config/paths.ts';
import type { Worktree } from '../git/worktree.ts';
import type { Log } from '../process/log.ts';
import type { Access } from '../sandbox/confinement.ts';
import { type Launcher, runShell, type ShellResult } from '../sandbox/launcher.ts';
import { matcher } from '../util/glob.ts';
import { oneLine } from '../util/text.ts';
import { copyOwnersFiles } from './copy.ts';
import { InstalledFiles } from './installed-files.ts';
import { installersIn, planRebuild, type Rebuild, type Setup } from './setup.ts';

export interface Preparation {
  /** The commit that git shows as checked out, and the files. */
  head: string;
  tree: string;
  setup: Setup;
  isForChecks?: true;
  env: NodeJS.ProcessEnv;
  log: Log;
  signal: AbortSignal;
  onProgress?: (doing: string) => void;
}

/** One full install, which later commits can use while their manifests are the same. */
interface Install {
  tree: string;
  commands: string[];
  rebuild: Rebuild;
  files: InstalledFiles;
}

const MANIFESTS = column('manifests');

/** Makes a worktree what a fresh clone is after its install. Of an earlier job only the dependencies stay. */
export class Dependencies {
  readonly #launcher: Launcher;
  readonly #worktree: Worktree;
  #commands: string[] = [];
  #install: Install | undefined;
  #isForChecks = false;

  constructor(launcher: Launcher, worktree: Worktree) {
    this.#launcher = launcher;
    this.#worktree = worktree;
  }

  /** Where and how a process runs in the worktree. */
  get place(): Access & { cwd: string } {
    const { top, path: cwd, writable } = this.#worktree;
    const env = Object.assign({}, ...installersIn(this.#commands).map((ecosystem) => ecosystem.env?.(cwd)));
    return { cwd, writable, worktree: top, env, isForChecks: this.#isForChecks };
  }

  /** Checks the files out and runs setup, then undoes what that did to tracked files. Gives the command that failed. */
  async prepare(job: Preparation): Promise<ShellResult | undefined> {
    const { head, tree, setup, isForChecks = false } = job;
    this.#isForChecks = isForChecks;
    await this.#worktree.checkout(head, tree);
    const isIntact = (this.#install?.files ?? this.#noFiles(setup)).sweep(await this.#worktree.untracked());
    this.#commands = setup.commands ?? detectSetup(this.#project, setup.checks);
    if (this.#commands.length + setup.copy.length === 0 && !this.#install) return undefined;
    const install = isIntact ? await this.#installFor(tree) : undefined;
    if (install?.rebuild.commands.length === 0) return undefined;
    const failed = await (install ? this.#rebuild(install, job) : this.#installAnew(job));
    this.#worktree.exclude(await this.#madeBySetup());
    await this.#worktree.checkout(head, tree);
    return failed;
  }

  /** The hooks of a refused candidate may have written into the dependencies that were installed for it. */
  distrust(tree: string): void {
    if (this.#install?.tree === tree) this.#install = undefined;
  }

  get #project(): ProjectFiles {
    return projectAt(this.#worktree.path, this.#worktree.top);
  }

  async #installFor(tree: string): Promise<Install | undefined> {
    const install = this.#install;
    if (!install || install.commands.join('\n') !== this.#commands.join('\n')) return undefined;
    return (await this.#manifestsDiffer(install.tree, tree, this.#commands)) ? undefined : install;
  }

  /** It runs the agent's code, so without credentials. If it fails or changes the dependencies, a full install decides. */
  async #rebuild(install: Install, job: Preparation): Promise<ShellResult | undefined> {
    const { commands, ecosystems } = install.rebuild;
    const failed = await this.#run(commands, job, () => false);
    if (failed) return job.setup.mayFail || job.signal.aborted ? failed : this.#installAnew(job);
    if (ecosystems.some(({ installsProject }) => installsProject))
      install.files = await this.#record(ecosystems, job.setup);
    else if (!install.files.isIntact) return this.#installAnew(job);
    return undefined;
  }

  async #installAnew(job: Preparation): Promise<ShellResult | undefined> {
    const { tree, setup } = job;
    await (this.#install ? this.#startOver(job, tree) : copyOwnersFiles(this.#worktree, setup.copy));
    this.#install = undefined;
    const commands = this.#commands;
    const rebuild = planRebuild(commands, this.#project, await this.#worktree.tracked(MANIFESTS));
    const failed = await this.#runInstall(job);
    if (!failed) this.#install = { tree, commands, rebuild, files: await this.#record(rebuild.ecosystems, setup) };
    return failed;
  }

  /** Only the owner's own code is given the registries' credentials. */
  async #runInstall(job: Preparation): Promise<ShellResult | undefined> {
    const { tree, setup } = job;
    const commands = this.#commands;
    const hooks = hookScripts(this.#project);
    const isOwners = !(await this.#manifestsDiffer(setup.ownersCommit, tree, [...commands, ...hooks]));
    if (!isOwners || hooks.length === 0 || !(await this.#codeDiffers(setup.ownersCommit, tree)))
      return this.#run(commands, job, () => isOwners);
    // A hook may run any source file. What needs credentials is fetched for the owner's commit, and found there by this.
    const runsNoHooks = (command: string) => !installersIn([command]).some(({ language }) => language === 'JavaScript');
    if (!(await this.#run(commands, job, runsNoHooks))) return undefined;
    await this.#startOver(job, setup.ownersCommit);
    await this.#run(commands, job, () => true);
    await this.#startOver(job, tree, await this.#record(installersIn(commands), setup));
    return this.#run(commands, job, runsNoHooks);
  }

  async #startOver({ head, setup }: Preparation, tree: string, kept = this.#noFiles(setup)): Promise<void> {
    await this.#worktree.checkout(head, tree);
    kept.sweep(await this.#worktree.untracked());
    await copyOwnersFiles(this.#worktree, setup.copy);
  }

  async #codeDiffers(from: string, to: string): Promise<boolean> {
    const planFile = this.#launcher.config.loop.plan_file;
    return (await this.#worktree.repository.changedPaths(from, to)).some((path) => !isRecordPath(path, planFile));
  }

  async #run(
    commands: string[],
    { setup, env, log, signal, onProgress }: Preparation,
    hasRegistries: (command: string) => boolean,
  ) {
    const { place } = this;
    const where = {
      ...place,
      env: { ...place.env, ...env },
      log,
      signal,
      isSetup: true,
      timeoutSeconds: setup.timeoutSeconds,
    };
    for (const command of commands) {
      onProgress?.(`running setup: ${oneLine(command, 100)}`);
      const result = await runShell(this.#launcher, command, { ...where, registries: hasRegistries(command) });
      if (result.exitCode !== 0) return result;
    }
    return undefined;
  }

  async #record(ecosystems: Ecosystem[], setup: Setup): Promise<InstalledFiles> {
    const files = this.#noFiles(setup);
    const isDependency = this.#matcher([...column('dependencies', ecosystems), ...setup.copy]);
    files.record(await this.#worktree.untracked(), isDependency);
    return files;
  }

  /** File by file where that is few, since an agent may add work of its own to a folder that setup made. */
  async #madeBySetup(): Promise<string[]> {
    const { top } = this.#worktree;
    const isDependency = this.#matcher(column('dependencies'));
    return (await this.#worktree.untracked()).flatMap((path) => {
      if (isDependency(path) || !lstatSync(join(top, path)).isDirectory()) return path;
      const files = readdirSync(join(top, path), { recursive: true, withFileTypes: true }).filter(
        (one) => !one.isDirectory(),
      );
      return files.length > 1000 ? path : files.map(({ parentPath, name }) => relative(top, join(parentPath, name)));
    });
  }

  #noFiles({ keep }: Setup): InstalledFiles {
    return new InstalledFiles(this.#worktree.top, this.#matcher(keep));
  }

  #matcher(globs: string[]): (path: string) => boolean {
    const isAnywhere = (glob: string) => glob.startsWith('**/') || (glob.includes('*') && !glob.includes('/'));
    return matcher(globs.map((glob) => (isAnywhere(glob) ? glob : this.#worktree.repository.fromTop(glob))));
  }

  /** A file that one of the commands names, such as its own script, counts as a manifest. */
  async #manifestsDiffer(from: string, to: string, commands: string[]): Promise<boolean> {
    const isFile = (word: string) => this.#project.has(word) && statSync(join(this.#worktree.path, word)).isFile();
    const named = commands
      .flatMap((command) => command.match(/[\w.-][\w./-]*/g) ?? [])
      .filter((word) => !word.includes('..') && isFile(word))
      .map((word) => word.replace(/^\.\//, ''));
    const pathspecs = [...MANIFESTS.map((name) => `:(top,glob)**/${name}`), ...named];
    return (await this.#worktree.repository.changedPaths(from, to, pathspecs)).length > 0;
  }
}
