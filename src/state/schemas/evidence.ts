import * as z from 'zod';
import { name, prose } from './common.ts';

export const REASON_KINDS = [
  'flag',
  'caveat',
  'disputed',
  'mutant',
  'untested',
  'unreviewed',
  'sensitive',
  'size',
] as const;

/** Why the owner should read a task's work. */
export const reason = z.object({ kind: z.enum(REASON_KINDS), text: prose });

/** A file that the reviewer wrote, as git has it. `text` is its start, since a disputed one is in no commit. */
export const reviewersTest = z.object({ path: name, mode: name, id: name, text: prose.optional() });

/** A mutant that no test noticed. `harmless` is why the reviewer does not mind. */
export const survivor = z.object({ path: prose, line: z.number(), fault: prose, harmless: prose.optional() });

/** What was found of a landing. The first three are of all its task's commits so far, as they stand with this one. */
export const findings = z.object({
  mutants: z.object({ tried: z.number(), survived: z.array(survivor) }),
  /** Those of the kinds `untested` and `sensitive`, and for a reviewer's test that never ran. */
  reasons: z.array(reason),
  codeLines: z.number(),
  isReviewed: z.boolean(),
  /** The reviewer's tests that stayed red, their text, what they printed, and why the task's agent takes them for wrong. */
  dispute: z.object({ paths: z.array(prose), text: prose.optional(), output: prose, why: prose }).optional(),
  /** The tests and test files that it removes. */
  removedTests: z.array(prose),
});
