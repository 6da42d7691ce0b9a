import type { Round } from '../rounds.ts';
import type { Finding } from '../rules/test-edits.ts';

/** What a candidate's diff says about its tests. But for `altersExempt` and `switchesOffTests`, it leaves out what `allow:` names. */
export interface ProofFacts {
  mode: 'report' | 'require' | 'off';
  waived: boolean;
  /** The extra runs that it needs. The last two decide whether red work is held. */
  rounds: Partial<Record<'earlierTests' | 'oldCode' | 'redTip' | 'ownChecks' | 'withoutHeld', Round>>;
  /** The tests and runner config that it changed or removed. */
  altered: string[];
  alteredConfig: boolean;
  editsHeldTests: boolean;
  /** All that it changes but docs. */
  unexempt: string[];
  /** It changes a test, or a script of the checks, that `allow:` names. */
  altersExempt: boolean;
  /** What it changed of the files that the task's `verify:` names, each with the command that runs the owner's version. */
  ownersFiles: { path: string; command: string }[];
  gone: Finding[];
  /** Those of them that held work brought. Their task would be called done without them. */
  goneHeld: Finding[];
  skipped: Finding[];
  /** In a build file, where no run can undo it. */
  switchesOffTests: boolean;
  flagsWithoutRun: string[];
  /** The tests that it adds or changes. */
  newTests: string[];
  assertsNothing: boolean;
  /** A new Rust file holds its own tests, which the old code cannot be given. */
  hasTestsInNewCode: boolean;
  /** The code that it changes, without docs and lists of dependencies. */
  code: string[];
  /** If it is red, it may wait for a task that depends on it. */
  mayBeHeld: boolean;
}
