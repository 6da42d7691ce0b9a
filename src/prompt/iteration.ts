import type { Backlog } from '../backlog/task.ts';
import {
  ancestorsOf,
  checksOf,
  IMPORTED,
  isProofWaived,
  keyOf,
  MOST_SPLITS,
  type NewTask,
  trustedNotes,
} from '../backlog/task.ts';
import type { Config } from '../config/schema.ts';
import type { ReviewersTest } from '../state/events.ts';
import { activeHolds, holdsFor } from '../state/holds.ts';
import type { RunState, TaskWork } from '../state/state.ts';
import { workOn } from '../state/state.ts';
import { gist } from '../util/excerpt.ts';
import { clip, oneLine, short, some, tail } from '../util/text.ts';
import { loadTemplate } from './files.ts';
import { fill, type Slot, withSections } from './template.ts';

export interface Assignment {
  task: NewTask;
  /** Its parent, then that one's. */
  ancestors: NewTask[];
  /** What an earlier agent did to the backlog in vain. */
  ignored: string[];
  /** The task is the owner's goal, and is in no backlog. */
  isGoal: boolean;
  work: TaskWork;
  role?: string;
  /** It is shown to the reviewer, who reports in another way. */
  isForReview?: boolean;
  commands: string[];
  /** The tasks whose held work it starts from. */
  held: NewTask[];
  isProofWaived: boolean;
  /** The tests that may go on failing. */
  knownFailures: string[];
  /** For a revision: the commits that the task has landed. */
  earlier?: { commits: string[]; diff: string };
  /** The caveats and disputes of what the task has landed. */
  doubts?: string[];
  /** What the checks print, while they fail on the tip. */
  redTip?: string;
}

// These are in the task's block, since the owner's copy of the template may be older than they are.
const LACKS = 'only if you leave something out, guess, or cannot test it (the owner then has to read your work)';
const CAVEAT_FOR_TASK = `${LACKS}: say so in an indented \`caveat: <text>\` line under the task in the backlog`;
const CAVEAT_FOR_GOAL = `${LACKS}: say so in a line \`caveat: <text>\` of your last message`;

const TASK_CAP = 8000;
const OWNERS_CAP = 40_000;
const FEEDBACK_CAP = 8000;
const ROLE_CAP = 4000;

/** A custom template that lacks a slot which the loop depends on gets that block appended. */
export function loadIterationTemplate(
  root: string,
  config: Config,
  { primed, isGoal = false, isFleet = false }: { primed: boolean; isGoal?: boolean; isFleet?: boolean },
): string {
  const sections = { BACKLOG: !isGoal, GOAL: isGoal, FLEET: isFleet };
  const template = withSections(loadTemplate(root, 'iteration', config.loop.prompt_file), sections);
  const missing = [...(primed ? ['TRUNK_NOTES'] : []), 'TASK', 'FEEDBACK'].filter(
    (slot) => !template.includes(`{{${slot}}}`),
  );
  const blocks = missing.map((slot) => `<${slot.toLowerCase()}>\n{{${slot}}}\n</${slot.toLowerCase()}>\n`);
  return blocks.length ? [template, loadTemplate(root, 'appendix'), ...blocks].join('\n') : template;
}

/** `state` is undefined before a run exists. */
export function assignmentFor(
  task: NewTask,
  backlog: Backlog,
  state: RunState | undefined,
  commands: string[],
): Assignment {
  return {
    task,
    commands,
    ancestors: ancestorsOf(backlog, task),
    ignored: [...new Set([...(workOn(state, keyOf(task)).ignored ?? []), ...(state?.ignored ?? [])])],
    isGoal: state?.goal !== undefined,
    work: workOn(state, keyOf(task)),
    held: holdsFor(task, activeHolds(state, backlog)).flatMap(({ tasks }) => tasks),
    isProofWaived: isProofWaived(backlog, task),
    knownFailures: state?.knownFailures ?? [],
    redTip: state?.health?.ok === false ? state.health.output : undefined,
  };
}

export const taskSlot = (assignment: Assignment, config: Config): Slot => ({
  text: describeTask(assignment, config),
  cap: assignment.isGoal || isAskedFor(assignment.task) ? OWNERS_CAP : TASK_CAP,
  trusted: isOwners(assignment.task),
});

/** By a person, and not by an agent. */
const isAskedFor = ({ by, parent, notes }: NewTask): boolean =>
  !parent && (by === 'owner' || notes.rationale?.startsWith(IMPORTED) === true);

/** A revision may quote a review comment. */
const isOwners = ({ by, parent, notes }: NewTask): boolean =>
  by === 'owner' && !parent && !notes.rationale?.startsWith(IMPORTED) && !notes.revise;

export function iterationPrompt(
  template: string,
  config: Config,
  assignment: Assignment,
  context: Record<string, Slot>,
): string {
  return fill(template, {
    ...context,
    ROLE: { text: assignment.role ?? '', cap: ROLE_CAP, trusted: true },
    TASK: taskSlot(assignment, config),
    FEEDBACK: { text: describeFeedback(assignment), cap: FEEDBACK_CAP },
  });
}

function describeTask(assignment: Assignment, { loop, verify, git }: Config): string {
  const { task, ancestors, isGoal, work, commands } = assignment;
  const checks = [
    ...verify.services.map(({ command }) => `service (start it yourself before the checks): ${command}`),
    ...[...commands, ...checksOf(task)].map((command) => `check: ${command}`),
    ...(git.message === 'agent' ? ['commit: once, with the message that your change should land with'] : []),
    ...(verify.proof === 'require' && !assignment.isProofWaived ? ['proof: required'] : []),
    ...(assignment.isForReview ? [] : [isGoal ? CAVEAT_FOR_GOAL : CAVEAT_FOR_TASK]),
  ];
  if (isGoal) return ['kind: goal', ...checks, `goal: ${task.notes.details}`].join('\n');
  const { details, rationale, paths } = task.notes;
  const fields = {
    id: task.id,
    title: task.title,
    backlog: loop.plan_file,
    'from the owner': work.answer,
    'steps already landed': work.steps,
    'may change': [task, ...ancestors].flatMap((one) => trustedNotes(one).allow ?? []).join(', '),
    paths,
    'on proof': task.notes.proof,
    'part of': ancestors.map(({ id, title }) => `${id}: ${title}`).join(', which is part of '),
    'may be split': ancestors.length >= MOST_SPLITS && 'no. If it is too big, do it in steps',
    rationale,
  };
  const lines = Object.entries(fields).flatMap(([name, value]) => (value ? `${name}: ${value}` : []));
  return [
    ...lines,
    ...checks,
    task.notes.revise &&
      `revise (the task was done before; make whichever of these changes are not made yet, and tick it again): ${tail(task.notes.revise, 18_000)}`,
    details && `details:${/^\s/.test(details) ? '\n' : ' '}${details}`,
    ...ancestors.map(({ id, notes }) => notes.details && `details of the whole, ${id}: ${notes.details}`),
  ]
    .filter(Boolean)
    .join('\n');
}

function aboutSentBack(tests: ReviewersTest[], isGoal: boolean): string {
  const where = isGoal
    ? 'a line of your last message'
    : 'an indented line under the task in the backlog, tick the task';
  return [
    `A reviewer wrote tests from the task's words, which are in the worktree: ${tests.map(({ path }) => path).join(', ')}.`,
    'Make them pass. Your changes to those files are undone.',
    `If a test asks for something that the task does not, write \`disputed: <why>\` in ${where}, and the owner decides.`,
  ].join(' ');
}

function describeFeedback(assignment: Assignment): string {
  const { work, redTip, held, knownFailures, ignored, isGoal } = assignment;
  const parts = work.failures.toReversed().map(({ iteration, outcome, reason, output }, index) => {
    const room = index === 0 ? 4500 : 1200;
    const shown =
      outcome === 'conflict'
        ? `Its diff:\n${output?.slice(0, room + 1000)}`
        : output && clip(index === 0 ? output : gist(output, 12), room);
    return [`Iteration ${iteration} on this task did not land (${outcome}): ${reason}`, shown]
      .filter(Boolean)
      .join('\n');
  });
  const restored = work.carry?.restore.length ? ', except the paths that broke a rule' : '';
  if (parts.length)
    parts.unshift(
      work.carry
        ? `The worktree holds the earlier attempt's files${restored}.`
        : 'The worktree starts from the newest landed commit.',
    );
  if (work.sentBack) parts.unshift(aboutSentBack(work.sentBack, isGoal));
  if (work.remarks)
    parts.push(`The last step on this task landed, but its reviewer found the task unfinished:\n${work.remarks}`);
  if (ignored.length)
    parts.push(
      ['An earlier agent made edits to the backlog that were not kept.', ...ignored.map((text) => `- ${text}.`)].join(
        '\n',
      ),
    );
  if (held.length)
    parts.push(
      `The worktree holds the failing tests of ${some(
        held.map(({ id, title }) => `${id} (${oneLine(title, 80)})`),
        10,
      )}, which land with your work. Make them pass, and do not weaken them. If some need the code of a later task, leave those failing and tick yours all the same.`,
    );
  if (knownFailures.length)
    parts.push(`These tests failed before your task, and may go on failing: ${oneLine(some(knownFailures, 15), 1200)}`);
  if (redTip)
    parts.push(
      `The checks already fail on the commit that you start from, and nothing lands until they pass. Mend that too if it is small. If not, do your task and tick it: the work is kept until they pass. What fails:\n${clip(redTip, parts.length ? 1200 : 4200)}`,
    );
  return [...parts, ...aboutEarlierWork(assignment, parts.length ? 1500 : 6500)].join('\n\n');
}

const aboutEarlierWork = ({ earlier, doubts = [] }: Assignment, room: number): string[] => [
  ...(doubts.length ? [`This was said of the task's earlier work:\n${clip(doubts.join('\n'), 1000)}`] : []),
  ...(earlier
    ? [
        `What the task has landed so far (\`git show ${earlier.commits.map(short).join(' ')}\` has all of it):\n${clip(earlier.diff, room)}`,
      ]
    : []),
];
