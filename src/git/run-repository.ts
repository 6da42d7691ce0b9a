import { existsSync, mkdirSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PATHS, secondPathOf } from '../config/paths.ts';
import { codeOf } from '../util/errors.ts';
import { filesUnder, movedPath, readIfThere, remove, requireRoom, writeFile } from '../util/files.ts';
import { shellQuote } from '../util/text.ts';
import type { Checkout } from './checkout.ts';
import { type GitOptions, runGit } from './git.ts';
import { NEVER_WORK } from './ignored.ts';
import { modeOf, type NewFile, Repository, type TreeEntry } from './repository.ts';

const CARRIED =
  /^(core\.(autocrlf|eol|attributesfile)|filter\..+|merge\.(.+\..+|default|renormalize|renames|renamelimit|directoryrenames))$/;

/** A bare repository without remotes that borrows the checkout's objects. Only the runner writes to it. */
export class RunRepository extends Repository {
  readonly source: Checkout;
  /** What a worktree's own git folder is made from. */
  readonly seed: Record<string, string>;
  /** Ignore rules for what is no work unless the agent commits it, and for what is none even then. */
  readonly litter: string[];
  readonly neverWork: string[];

  private constructor(
    gitDir: string,
    source: Checkout,
    seed: Record<string, string>,
    [litter, neverWork]: [string[], string[]],
  ) {
    super(gitDir, source.author, source.prefix);
    this.source = source;
    this.seed = seed;
    this.litter = litter;
    this.neverWork = neverWork;
  }

  /** Creates it, or brings it up to date with the checkout's settings. For a submodule, `outer` is the owner's checkout. */
  static async open(gitDir: string, source: Checkout, outer = source): Promise<RunRepository> {
    // Written anew, so that nothing an agent may have put there in an earlier night still holds.
    for (const name of ['config', 'config.lock', 'HEAD', 'HEAD.lock']) remove(join(gitDir, name));
    const format = source.settings.get('extensions.objectformat') ?? 'sha1';
    await runGit(['init', '-q', '--bare', '--template=', `--object-format=${format}`, gitDir], {
      env: { GIT_DEFAULT_REF_FORMAT: 'files' },
      settings: source.hooksOff,
    }).catch((error) => {
      requireRoom(gitDir);
      throw error;
    });
    await source.fetchMissing();
    const carried = [...source.settings].filter(([key]) => CARRIED.test(key));
    const config =
      (readIfThere(join(gitDir, 'config')) ?? '') +
      configText([
        ...carried,
        ['user.name', source.author.name],
        ['user.email', source.author.email],
        ['commit.gpgsign', 'false'],
        ['tag.gpgsign', 'false'],
      ]);
    const objects = `${objectsOf(source, outer)}\n`;
    const shallow = readIfThere(join(source.commonDir, 'shallow'));
    const shared = {
      'info/attributes': readIfThere(join(source.commonDir, 'info/attributes')) ?? '',
      ...(shallow ? { shallow } : {}),
    };
    const own = {
      ...shared,
      // A landed commit is of no use to the owner without its large files.
      config:
        config +
        configText([
          ['lfs.storage', source.settings.get('lfs.storage') ?? join(source.commonDir, 'lfs')],
          ...filtersOf(source),
        ]),
      'info/attributes': `${shared['info/attributes']}\n/${source.fromTop(PATHS.memory).replaceAll(' ', '?')} merge=union\n`,
      'objects/info/alternates': objects,
    };
    for (const [name, text] of Object.entries(own)) writeFile(join(gitDir, name), text);
    const seed = {
      ...shared,
      'packed-refs': await source.refsOfClone(),
      config: config.replace('bare = true', 'bare = false'),
      'objects/info/alternates': `${join(gitDir, 'objects')}\n${objects}`,
    };
    const litter = await source.litter();
    // A rule for the build folders of subprojects matches docs/build too.
    const neverWork = [
      ...litter.filter((rule) => !rule.startsWith('/*/')),
      ...(await source.withoutTracked(NEVER_WORK)),
    ];
    return new RunRepository(gitDir, source, seed, [litter, neverWork]);
  }

  override get hooksOff(): string[] {
    return this.source.hooksOff;
  }

  /** The owner's checkout, so that it is their attributes and their drivers' scripts that count, and never an agent's. */
  protected override get placeToMerge(): GitOptions {
    return { cwd: this.source.top, env: { GIT_WORK_TREE: this.source.top } };
  }

  /** Copies a commit into the owner's repository. A ref with a leading + may be moved anywhere; any other only forward. */
  publish(commit: string, ref: string): Promise<void> {
    return this.copyToOwner(ref.replace(/^\+?/, `$&${commit}:`));
  }

  async copyToOwner(...refspecs: string[]): Promise<void> {
    await this.source.git([
      'fetch',
      '--no-tags',
      '--no-prune',
      '--no-write-fetch-head',
      '--no-recurse-submodules',
      '--no-auto-gc',
      '--no-write-commit-graph',
      this.gitDir,
      ...refspecs,
    ]);
  }

  /** Those of the paths that the owner's git does not ignore, or that a commit holds all the same. */
  async withoutIgnored(commit: string, paths: string[]): Promise<string[]> {
    const ignored = await this.versionsIn(commit, await this.source.ignored(paths));
    return paths.filter((path) => ignored.get(path) !== null);
  }

  /** The file as git would store it, if it has line ends that the repository's rules may convert. */
  async withLineEndRules(path: string, file: NewFile): Promise<NewFile | TreeEntry> {
    if (!file.bytes.includes('\r')) return file;
    const { top } = this.source;
    const { text } = await this.git(['hash-object', '-w', '--stdin', `--path=${this.fromTop(path)}`], {
      cwd: top,
      env: { GIT_WORK_TREE: top },
      input: file.bytes,
    });
    return { mode: modeOf(file), id: text };
  }

  /** After a power cut git would take an empty object file for the object. */
  dropTornObjects(): void {
    for (const path of filesUnder(this.gitDir, 'objects')) {
      if (statSync(join(this.gitDir, path)).size === 0) remove(join(this.gitDir, path));
    }
  }

  async isWhole(commit: string, since: string): Promise<boolean> {
    return (await this.git(['rev-list', '--quiet', '--objects', commit, `^${since}`], { accept: [128] })).code === 0;
  }

  hasSubmodule(path: string): boolean {
    return existsSync(join(this.source.root, path, '.git'));
  }
}

/** git would start them in a worktree and outside the sandbox, where a script that they name is the agent's. */
const filtersOf = ({ settings, top }: Checkout): [string, string][] =>
  [...settings]
    .filter(([key, command]) => /^filter\.(?!lfs\.).+\.(clean|smudge|process)$/.test(key) && command)
    .map(([key, command]) => {
      const folder = key.endsWith('.process') ? top : top.replaceAll('%', '%%');
      return [key, `cd ${shellQuote(folder)} && export GIT_WORK_TREE="$PWD" && ${command}`];
    });

/** The checkout's objects, by a path that leads to them in the checks' sandbox too. */
function objectsOf({ commonDir }: Checkout, { root, top }: Checkout): string {
  const objects = join(commonDir, 'objects');
  const link = movedPath(objects, top, secondPathOf(root));
  mkdirSync(link === objects ? secondPathOf(root) : dirname(link), { recursive: true });
  try {
    if (link !== objects) symlinkSync(objects, link);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  return link;
}

function configText(settings: [string, string][]): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  return settings
    .map(([key, value]) => {
      const [, section, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/.exec(key) ?? [];
      return `[${section}${subsection ? ` ${quoted(subsection)}` : ''}]\n\t${name} = ${quoted(value)}\n`;
    })
    .join('');
}
