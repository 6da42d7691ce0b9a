import { copyFileSync, existsSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PATHS } from '../config/paths.ts';
import { filesUnder, readIfThere, remove, writeFile } from '../util/files.ts';
import type { Checkout } from './checkout.ts';
import { runGit } from './git.ts';
import { Repository } from './repository.ts';

const MOST_SENT_AHEAD = 100;
const CARRIED = /^(core\.(autocrlf|eol|attributesfile)|filter\..+)$/;

/** A bare repository without remotes that borrows the checkout's objects. Only the runner writes to it. */
export class RunRepository extends Repository {
  readonly source: Checkout;
  /** What a worktree's own git folder is made from. */
  readonly seed: Record<string, string>;

  private constructor(gitDir: string, source: Checkout, seed: Record<string, string>) {
    super(gitDir, source.author);
    this.source = source;
    this.seed = seed;
  }

  /** Creates it, or brings an existing one up to date with the checkout's settings. */
  static async open(gitDir: string, source: Checkout): Promise<RunRepository> {
    // Written anew, so that nothing an agent may have put there in an earlier night still holds.
    for (const name of ['config', 'config.lock', 'HEAD', 'HEAD.lock']) remove(join(gitDir, name));
    const format = source.settings.get('extensions.objectformat') ?? 'sha1';
    await runGit(['init', '-q', '--bare', '--template=', `--object-format=${format}`, gitDir], {
      env: { GIT_DEFAULT_REF_FORMAT: 'files' },
    });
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
    const objects = `${join(source.commonDir, 'objects')}\n`;
    const shallow = readIfThere(join(source.commonDir, 'shallow'));
    const shared = {
      'info/attributes': readIfThere(join(source.commonDir, 'info/attributes')) ?? '',
      ...(shallow ? { shallow } : {}),
    };
    const own = {
      ...shared,
      // A landed commit is of no use to the owner without its large files.
      config:
        config + configText([['lfs.storage', source.settings.get('lfs.storage') ?? join(source.commonDir, 'lfs')]]),
      'info/attributes': `${shared['info/attributes']}\n/${PATHS.memory} merge=union\n`,
      'objects/info/alternates': objects,
    };
    for (const [name, text] of Object.entries(own)) writeFile(join(gitDir, name), text);
    const seed = {
      ...shared,
      config: config.replace('bare = true', 'bare = false'),
      'objects/info/alternates': `${join(gitDir, 'objects')}\n${objects}`,
    };
    return new RunRepository(gitDir, source, seed);
  }

  /** Copies a commit into the owner's repository. A ref with a leading + may be moved anywhere; any other only forward. */
  async publish(commit: string, ref: string): Promise<void> {
    const refspec = ref.replace(/^\+?/, `$&${commit}:`);
    await this.source.git([
      'fetch',
      '--no-tags',
      '--no-prune',
      '--no-write-fetch-head',
      '--no-recurse-submodules',
      '--no-auto-gc',
      '--no-write-commit-graph',
      this.gitDir,
      refspec,
    ]);
  }

  /**
   * Copies the few new objects of a landing ahead of `publish`, as a local clone would. The fetch still checks that
   * all are there, and sends what is not, but it is three times as quick when it has nothing to send.
   */
  async sendAhead(commit: string, known: string): Promise<void> {
    if (this.source.settings.has('core.sharedrepository')) return;
    const ids = (
      await this.git(['rev-list', '--objects', '--no-object-names', commit, `^${known}`], { accept: [128] })
    ).text.split('\n');
    // The commit is listed first, and goes last.
    for (const id of ids.length <= MOST_SENT_AHEAD ? ids.reverse() : []) {
      const [from = '', to = ''] = [this.gitDir, this.source.commonDir].map((dir) =>
        join(dir, 'objects', id.slice(0, 2), id.slice(2)),
      );
      if (!id || !existsSync(from) || existsSync(to)) continue;
      const draft = join(dirname(to), `tmp_obj_${process.pid}`);
      mkdirSync(dirname(to), { recursive: true });
      copyFileSync(from, draft);
      renameSync(draft, to);
    }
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

function configText(settings: [string, string][]): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  return settings
    .map(([key, value]) => {
      const [, section, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/.exec(key) ?? [];
      return `[${section}${subsection ? ` ${quoted(subsection)}` : ''}]\n\t${name} = ${quoted(value)}\n`;
    })
    .join('');
}
