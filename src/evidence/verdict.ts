import { keysOf } from '../branch/own-commits.ts';
import type { Findings, Reason, Survivor } from '../state/events.ts';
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
    ...own.flatMap((landing, at) => reasonsOfCommit(landing, isRevised(landing, own.slice(at + 1)))),
    ...survived.map(reasonOfSurvivor),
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

/** What a task's verdict rested on when this commit landed. */
export function landingsUpTo(landing: Landing, landings: Map<number, Landing>): Landing[] {
  const all = [...landings.values()];
  return all.slice(0, all.indexOf(landing) + 1).filter(({ onBranch }) => onBranch || !landing.onBranch);
}

export const wordsOf = ({ kind, text }: Reason): string => (kind === 'caveat' ? `Caveat: ${text}` : text);

/** What was said against one commit. It stays true of that commit when its task is merged, and has no verdict. */
export const doubtsOf = ({ caveats = [], findings }: Landing['evidence']): Reason[] => [
  ...caveats.map((text): Reason => ({ kind: 'caveat', text })),
  ...(findings?.dispute ? [reasonOfDispute(findings.dispute)] : []),
];

export const reasonOfSurvivor = ({ path, line, fault, harmless }: Survivor): Reason | false =>
  !harmless && { kind: 'mutant', text: `${path}:${line}: no test noticed when ${fault}` };

const reasonOfDispute = ({ paths, why }: Verdict['disputes'][number]): Reason => ({
  kind: 'disputed',
  text: `The reviewer's ${some(paths)} fails on it. The task's agent says that the test is wrong: ${why}`,
});

const isRevised = ({ task, finishes }: Landing, later: Landing[]): boolean =>
  finishes.includes(task.key) && later.some((one) => one.task.key === task.key);

/** Only the owner can tell whether a revision has answered a caveat, so that goes on counting. */
function reasonsOfCommit({ evidence }: Landing, wasRevised: boolean): (Reason | false)[] {
  const { verified, flags = [], findings } = evidence;
  return [
    !verified && { kind: 'flag', text: 'It landed without your checks' },
    ...flags.map((flag): Reason => ({ kind: 'flag', text: `It ${flag}` })),
    ...doubtsOf(evidence).map(({ kind, text }) => ({ kind, text: wasRevised ? `Before its revision: ${text}` : text })),
    findings ? !findings.isReviewed && { kind: 'unreviewed', text: 'No reviewer approved it' } : NO_RECORD,
  ];
}
