import { noOutcomes, type Outcomes } from '../backlog/overlay.ts';
import type {
  Attempt,
  Base,
  End,
  EventOf,
  IterationEnded,
  Move,
  Needs,
  Proof,
  RecordEdit,
  ReviewersTest,
  TaskRef,
} from './events.ts';

/** What the runner remembers of one unfinished task. */
export interface TaskWork {
  attempts: number;
  steps: number;
  conflicts: number;
  /** The files that its next iteration starts from. */
  carry?: Attempt;
  /** What went wrong since its last landing, oldest first. */
  failures: Pick<IterationEnded, 'iteration' | 'outcome' | 'reason' | 'output'>[];
  answer?: string;
  /** The gate has refused work on it, for a fault of that work. */
  wasRefused?: boolean;
  /** The reviewer's tests that its next iteration has to pass, and how often such tests have sent it back. */
  sentBack?: ReviewersTest[];
  timesSentBack?: number;
  /** What the reviewer found lacking in its last step. */
  remarks?: string;
  /** The agent called the goal met, and the reviewer took that for a step. */
  isGoalDisputed?: boolean;
  /** What its last agent did to the backlog in vain. */
  ignored?: string[];
  /** Its last attempt that only the owner, or a green tip, stood in the way of. */
  refused?: { attempt: Attempt; needs: Needs; reason: string };
}

export type Hold = NonNullable<IterationEnded['hold']> & {
  iteration: number;
  /** The tip that its work started from. */
  from: string;
  attempt: Attempt;
};

/** One commit of a task. */
export interface Landing {
  commit: string;
  /** The versions that a reviewer may have merged, newest first: as it was pushed, and as it landed. */
  sent: string[];
  task: TaskRef;
  /** The keys of the tasks that it finished. */
  finishes: string[];
  changedCode: boolean;
  proof?: Proof;
  /** What its verdict rests on. A commit that was read back from the branch, or of an earlier format, has no findings. */
  evidence: Pick<IterationEnded, 'verified' | 'flags' | 'caveats' | 'findings'>;
  /** It has reached the branch in the owner's repository. */
  published: boolean;
  /** False once the owner has taken it off the branch, or reverted it. */
  onBranch: boolean;
  /** The commit of the base that brought its work, once the run has taken that in. */
  mergedIn?: string;
}

/** A pull request, with what was pushed to it. */
export interface OpenedPull extends Pick<EventOf<'pull_opened'>, 'branch' | 'number' | 'url' | 'remote' | 'title'> {
  pushes: EventOf<'pushed'>[];
  /** The forge's word, for both. */
  isClosed?: boolean;
  merged?: { commit: string; push?: EventOf<'pushed'> };
  /** When the forge last said that it is not merged. */
  unmergedAt?: number;
}

/** The journal, folded. */
export interface RunState {
  id: string;
  branch: string;
  base: string;
  baseBranch: string | null;
  goal?: string;
  /** It is for one task of `kelix auto`. Its branch and its base are the remote's, and its backlog is that task. */
  isAuto?: boolean;
  /** The newest commit that the runner trusts. */
  tip: string;
  /** Where the runner last saw the branch in the owner's repository. Undefined until the branch exists. */
  published?: string;
  /** The tip that was last put beside the branch. */
  parked?: string;
  /** Kelix's merge of the owner's new commits, until it has passed. */
  unchecked?: string;
  /** A move that has begun, and whose outcome is not known yet. */
  move?: Move;
  /** The commits that have passed, each with the commands. */
  passed: { commit: string; commands: string[] }[];
  /** The known failures of the owner's own commit. */
  baseFailures: string[];
  pushes: EventOf<'pushed'>[];
  pulls: OpenedPull[];
  /** The owner's commit that the run last took in. */
  ownerHead: string;
  hasOwnCommits: boolean;
  /** By iteration, oldest first. */
  landings: Map<number, Landing>;
  lastVerified?: string;
  /** What the run has made of the owner's notes and skills, by path. */
  records: Map<string, RecordEdit>;
  /** Whether there are records that a merge with git alone would not bring. `partly`: those that git ignores. */
  recordsLeftOut: 'no' | 'partly' | 'yes';
  /** The primed bases, by agent label, and how many have been made. */
  bases: Map<string, Base>;
  primings: number;
  /** The checks' verdict on the tip's code, while it is known. */
  health?: { ok: boolean; output: string };
  knownFailures: string[];
  /** Tonight's iterations that failed only as the tip does, by their task's key. */
  redTipTries: string[];
  /** By iteration. */
  holds: Map<number, Hold>;
  canary?: { checks: string; warning?: string };
  lastIteration: number;
  /** The same as a task's, of the iteration that ended last. */
  ignored?: string[];
  waiting: Map<string, { until: number; reason: string }>;
  open: Map<number, EventOf<'iteration_started'>>;
  /** Those of the open iterations whose agent has ended, and their order in the queue. */
  submitted: Map<number, EventOf<'submitted'>>;
  queue: EventOf<'queue_changed'>['entries'];
  outcomes: Outcomes;
  work: Map<string, TaskWork>;
  end?: End;
  /** The owner's commit once they had merged the run. */
  mergedAs?: string;
  /** The branch that it was merged into, if that is known. */
  mergedInto?: string;
  /** `kelix merge` has written the records into the owner's files. */
  delivered: boolean;
}

const FREE_CONFLICTS = 3;
const FREE_RETURNS = 2;

export function initialState(started: Omit<EventOf<'run_started'>, 'v' | 'at'>): RunState {
  const { id, branch, base, baseBranch, goal, isAuto } = started;
  return {
    id,
    branch,
    base,
    baseBranch,
    goal,
    isAuto,
    tip: base,
    ownerHead: base,
    passed: [],
    baseFailures: [],
    pushes: [],
    pulls: [],
    hasOwnCommits: false,
    landings: new Map(),
    records: new Map(),
    recordsLeftOut: 'no',
    bases: new Map(),
    primings: 0,
    knownFailures: [],
    redTipTries: [],
    holds: new Map(),
    lastIteration: 0,
    waiting: new Map(),
    open: new Map(),
    submitted: new Map(),
    queue: [],
    outcomes: noOutcomes(),
    work: new Map(),
    delivered: false,
  };
}

export const workOn = (state: RunState | undefined, key: string): TaskWork =>
  state?.work.get(key) ?? { attempts: 0, steps: 0, conflicts: 0, failures: [] };

export function costsAnAttempt(work: TaskWork, ended: Pick<IterationEnded, 'outcome' | 'needs' | 'sentBack'>): boolean {
  const { outcome, needs, sentBack } = ended;
  if (sentBack) return (work.timesSentBack ?? 0) >= FREE_RETURNS;
  if (outcome === 'conflict') return work.conflicts >= FREE_CONFLICTS;
  return outcome === 'empty' || (outcome === 'refused' && !needs?.greenTip);
}

/** Whether the branch holds code of this task now, or without a key, of any task. */
export const hasCode = ({ landings }: RunState, key?: string): boolean =>
  [...landings.values()].some((one) => one.onBranch && one.changedCode && (!key || one.task.key === key));
