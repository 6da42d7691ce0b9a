import { keysOf } from '../branch/own-commits.ts';
import type { Findings, Reason } from '../state/events.ts';
import { REASON_KINDS } from '../state/schemas/evidence.ts';
import type { Landing } from '../state/state.ts';
import { grouped, some } from '../util/text.ts';

/** Whether the owner can merge a done task unread, and if not, why. */
export interface Verdict {
  verdict: 'clear' | 'read';
  reasons: Reason[];
  mutants: Findings['mutants'];
  disputes: NonNullable<Findings['dispute']>[];
}

const MOST_CODE_LINES = 400;
const NO_RECORD: Reason = { kind: 'unreviewed', text: 'Kelix has no record of its tests or of a review' };

/** Judges a task by all its commits among these, oldest first, and those of its subtasks. */
export function verdictOf(key: string, landings: Landing[]): Verdict {
  const id = landings.find(({ task }) => task.key === key)?.task.id;
  // A step has another key if the owner has reworded its task since.
  const isStep = ({ task, finishes }: Landing) => task.id === id && finishes.length === 0;
  const own = landings.filter((landing) => keysOf({ landing }).includes(key) || isStep(landing));
  // A task's newest commit was measured together with its earlier ones.
  const newest = [...new Map(own.map(({ task, evidence }) => [task.key, evidence.findings])).values()];
  const measured = newest.flatMap((findings) => findings ?? []);
  const survived = measured.flatMap(({ mutants }) => mutants.survived);
  const codeLines = measured.reduce((sum, one) => sum + one.codeLines, 0);
  const all: (Reason | false)[] = [
    own.length === 0 && NO_RECORD,
    ...own.flatMap(reasonsOfCommit),
    ...survived.map(
      ({ path, line, fault, harmless }): Reason | false =>
        !harmless && { kind: 'mutant', text: `${path}:${line}: no test noticed when ${fault}` },
    ),
    ...measured.flatMap(({ reasons }) => reasons),
    codeLines > MOST_CODE_LINES && { kind: 'size', text: `It changed ${grouped(codeLines)} lines of code` },
  ];
  const reasons = [...new Map(all.filter((one) => one !== false).map((one) => [one.text, one])).values()];
  return {
    verdict: reasons.length ? 'read' : 'clear',
    reasons: reasons.sort((a, b) => REASON_KINDS.indexOf(a.kind) - REASON_KINDS.indexOf(b.kind)),
    mutants: { tried: measured.reduce((sum, { mutants }) => sum + mutants.tried, 0), survived },
    disputes: own.flatMap(({ evidence }) => evidence.findings?.dispute ?? []),
  };
}

function reasonsOfCommit({ evidence: { verified, flags = [], caveats = [], findings } }: Landing): (Reason | false)[] {
  const { dispute } = findings ?? {};
  return [
    !verified && { kind: 'flag', text: 'It landed without your checks' },
    ...flags.map((flag): Reason => ({ kind: 'flag', text: `It ${flag}` })),
    ...caveats.map((text): Reason => ({ kind: 'caveat', text })),
    dispute !== undefined && {
      kind: 'disputed',
      text: `The reviewer's ${some(dispute.paths)} fails on it. The task's agent says that the test is wrong: ${dispute.why}`,
    },
    findings ? !findings.isReviewed && { kind: 'unreviewed', text: 'No reviewer approved it' } : NO_RECORD,
  ];
}
