import type { FileChange } from '../../git/diff.ts';
import type { Repository } from '../../git/repository.ts';
import { findSecrets } from '../../secrets/secrets.ts';
import type { Violation } from './integrity.ts';

const MOST_LOOKUPS = 20;
const INSTEAD = 'Read it from the environment, or put a made-up one together at run time';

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
      violations.push({ path, reason: `it adds a secret (${label}) to ${path}`, instead: INSTEAD });
      break;
    }
  }
  return violations;
}
