import { clip, oneLine } from '../util/text.ts';
import { agentsNotes, ignoredEdits, withIndentedTasks } from './agent-lines.ts';
import { cleanId, cleanTitle, freeId } from './edit.ts';
import { ancestorsOf, type Backlog, DROPPED, keyOf, MOST_SPLITS, type NewTask, newTask, type Task } from './task.ts';

/** All that an agent may say through the backlog. Every other edit is dropped. */
export interface AgentEdits {
  claimed: boolean;
  /** Its diagnosis or question, if it blocked its task. */
  blocked?: string;
  subtasks: NewTask[];
  proposed: NewTask[];
  /** Why its ticked task needed no work. */
  already?: string;
  /** What it left out, guessed or could not test, and why it takes the reviewer's tests for wrong. */
  caveats?: string[];
  disputed?: string;
  /** Its other edits, in words for the next agent. */
  ignored?: string[];
}

const MOST_FILED = 50;
const TOO_DEEP =
  'This task cannot be split again, so the parts were filed as proposals. Do it in steps: leave it unticked until it is whole';

/** Compares the backlog that an agent was given with the one that it left. */
export function readAgentEdits(given: Backlog, written: Backlog, task: NewTask): AgentEdits {
  const left = withIndentedTasks(given, written, ownIn(written, task));
  const known = new Set(given.tasks.map(keyOf));
  const renamed = new Set(given.tasks.filter(({ id }) => !left.byId.has(id)).map(({ title }) => title));
  const isReworded = (other: Task) => given.byId.has(other.id) && left.byId.get(other.id) === other;
  const own = ownIn(left, task);
  const fresh = left.tasks.filter(
    (other) => other !== own && !known.has(keyOf(other)) && !isReworded(other) && !renamed.has(other.title),
  );
  const { subtasks, proposed, tooDeep } = sortFiled(given, task, fresh);
  const blocked =
    own?.status === 'blocked' && !own.broken
      ? oneLine(own.notes.diagnosis ?? '', 2000).replace(DROPPED, 'The agent says: $&') ||
        'The agent gave no diagnosis.'
      : undefined;
  const claimed = own?.status === 'done' && subtasks.length === 0;
  const notes = own && agentsNotes(given, left, own);
  const ignored = [...ignoredEdits(given, left, task, fresh), ...(tooDeep ? [TOO_DEEP] : [])];
  return {
    claimed,
    blocked,
    subtasks,
    proposed,
    already: claimed ? notes?.already : undefined,
    caveats: notes?.caveats.length ? notes.caveats.slice(0, 10) : undefined,
    disputed: notes?.disputed,
    ignored,
  };
}

/** Tells the subtasks among an agent's new tasks from its proposals. */
function sortFiled(given: Backlog, task: NewTask, fresh: Task[]) {
  /** How many more times the task and each of its new subtasks may be split. */
  const splitsLeft = new Map([[task.id, MOST_SPLITS - ancestorsOf(given, task).length]]);

  const ids = new Map<string, string>();
  const subtasks: NewTask[] = [];
  const proposed: NewTask[] = [];
  for (const other of fresh.slice(0, MOST_FILED)) {
    const id = freeId(cleanId(other.id), (taken) => given.byId.has(taken) || [...ids.values()].includes(taken));
    const common = { id, title: cleanTitle(other.title) || 'Untitled', notes: keptNotes(other) };
    // Only tasks that exist already can be dependencies, so no cycle can be filed.
    const deps = other.deps.map((dep) => ids.get(dep) ?? dep);
    const { parent = '' } = other;
    const splits = splitsLeft.get(parent) ?? 0;
    if (splits > 0) {
      splitsLeft.set(other.id, splits - 1);
      const { status, priority, by, phase, req } = task;
      const siblings = deps.filter((dep) => subtasks.some((sibling) => sibling.id === dep));
      subtasks.push({ ...common, status, priority, by, phase, req, deps: siblings, parent: ids.get(parent) ?? parent });
    } else {
      const existing = deps.filter((dep) => given.byId.has(dep) || [...ids.values()].includes(dep));
      proposed.push(
        newTask({
          ...common,
          status: 'proposed',
          by: 'kelix',
          priority: other.priority,
          deps: existing,
          phase: other.phase,
          req: other.req,
        }),
      );
    }
    ids.set(other.id, id);
  }
  const tooDeep = fresh.some(({ parent = '' }) => (splitsLeft.get(parent) ?? 1) <= 0);
  return { subtasks, proposed, tooDeep };
}

const keptNotes = ({ notes: { details, rationale, paths } }: Task) => ({
  details: details && clip(details, 4000),
  rationale: rationale && clip(rationale, 1000),
  paths: paths && oneLine(paths),
});

/** A task without an id gets a new one when a field is added to its line. */
const ownIn = ({ byId, tasks }: Backlog, task: NewTask): Task | undefined =>
  byId.get(task.id) ?? tasks.find(({ id, title }) => title === task.title || `${id}: ${title}` === task.title);
