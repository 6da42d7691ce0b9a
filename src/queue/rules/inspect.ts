import type { Config } from '../../config/schema.ts';
import type { FileChange } from '../../git/diff.ts';
import type { Repository } from '../../git/repository.ts';
import { findSecrets } from '../../secrets/secrets.ts';
import { matcher } from '../../util/glob.ts';
import type { Candidate } from '../candidate.ts';
import { checkIntegrity, type Violation } from './integrity.ts';
import { type CheckScripts, findCheckScripts } from './scripts.ts';

/** Gathers from git what the integrity rules need to know, and applies them. */
export class Inspector {
  readonly #repository: Repository;
  readonly #config: Config;
  readonly #isProtected: (path: string) => boolean;
  #scripts: CheckScripts | undefined;

  constructor(repository: Repository, config: Config) {
    this.#repository = repository;
    this.#config = config;
    this.#isProtected = matcher([config.loop.prompt_file, ...config.verify.protect]);
  }

  async inspect(
    candidate: Candidate,
    tip: string,
    allow: string[],
    taskChecks: string[],
  ): Promise<{ violations: Violation[]; flags: string[] }> {
    const read = (path: string) => this.#repository.read(tip, path);
    this.#scripts ??= await findCheckScripts(this.#config.verify.commands, read);
    const scripts = this.#scripts;
    const manifests = new Map<string, string | undefined>();
    for (const { path } of candidate.changes)
      if (scripts.packages.has(path)) manifests.set(path, await this.#repository.read(candidate.tree, path));
    const taskScripts = (await findCheckScripts(taskChecks, read)).files;
    const { violations, flags } = checkIntegrity(candidate.changes, {
      isProtected: this.#isProtected,
      isAllowed: matcher(allow),
      scripts,
      taskScripts,
      manifests,
    });
    return { violations: [...candidate.violations, ...violations], flags };
  }

  /** Call when the tip has changed, since the checks may now run other scripts. */
  tipChanged(_paths?: string[]): void {
    this.#scripts = undefined;
  }
}

const MOST_LOOKUPS = 20;

/** The secrets that these changes add and `base` does not hold already. No `allow:` note lifts this. */
export async function findAddedSecrets(
  repository: Repository,
  base: string,
  changes: FileChange[],
): Promise<Violation[]> {
  const violations: Violation[] = [];
  const isOld = new Map<string, boolean>();
  for (const { path, added } of changes) {
    for (const { label, value } of findSecrets(`${path}\n${added.join('\n')}`)) {
      if (!isOld.has(value) && violations.length < MOST_LOOKUPS) {
        // On standard input, since a process list would show an argument.
        const { code } = await repository.git(['grep', '-q', '-a', '-F', '-f', '-', base], {
          input: value.trim().split('\n').at(-1),
          accept: [1],
        });
        isOld.set(value, code === 0);
      }
      if (isOld.get(value)) continue;
      violations.push({ path, reason: `it adds a secret (${label}) to ${path}` });
      break;
    }
  }
  return violations;
}
