import { isAbsolute } from 'node:path';
import { requireTask } from '../../backlog/file.ts';
import { ancestorsOf, isDropped, keyOf, type NewTask, nameOf, reasonForDrop, type Task } from '../../backlog/task.ts';
import { Runs } from '../../branch/runs.ts';
import { postChange } from '../../project/requests.ts';
import { loadView, type RunView, stateOfWork, type View } from '../../report/view.ts';
import { scrub } from '../../secrets/secrets.ts';
import { workOn } from '../../state/state.ts';
import { commandFor, unmet } from '../../state/way-through.ts';
import { KelixError } from '../../util/errors.ts';
import { indent, shellQuote } from '../../util/text.ts';
import { type BacklogEditor, editOwnersBacklog } from '../backlog/editor.ts';
import { reviseTask } from '../backlog/revise.ts';

/** What the owner grants one task. */
export interface Grants {
  allow?: string[];
  waiveProof?: boolean;
}

export interface Retry extends Grants {
  note?: string;
  runId?: string;
}

type Granted = Pick<NewTask['notes'], 'allow' | 'proof'>;

export function notesFor({ allow = [], waiveProof }: Grants): Granted {
  const wrong = allow.find((path) => isAbsolute(path) || /^[\s.,/]*$/.test(path));
  if (wrong !== undefined)
    throw new KelixError(`--allow got "${wrong}". Give a path or a glob from the project's root, such as check.sh.`);
  return { allow: allow.join(', ') || undefined, proof: waiveProof ? 'waived' : undefined };
}

/** Unblocks a task, and hands its next attempt the owner's answer, or lifts a rule for it. */
export async function retryTask(root: string, id: string, { note, runId, ...grants }: Retry): Promise<string> {
  const granted = notesFor(grants);
  const { backlogRun: run } = await loadView(root, { runId });
  if (run?.standing.run === 'open') await (await Runs.of(run.project)).requireOwn(runId, 'backlog');
  return editOwnersBacklog(root, (editor) => retry(editor, requireTask(editor.view, id), granted, note?.trim()), runId);
}

function retry(editor: BacklogEditor, task: Task, granted: Granted, note: string | undefined): string {
  const { view } = editor;
  const run = view.backlogRun;
  const who = run?.live ? 'The live run' : '`kelix run`';
  if (note && (task.status === 'done' || (task.status === 'ready' && task.notes.revise))) {
    reviseTask(editor, task, { ...granted, revise: note });
    return `${task.id} is open for a revision. ${who} gives an agent your note and the earlier diff.`;
  }
  const grantsSomething = Boolean(granted.allow || granted.proof);
  requireRetriable(view, task, grantsSomething);
  const told = toldOf(task, note);
  const isAnswered = editTask(editor, task, granted, told);
  // With a note, a refused attempt needs an agent and not only the gate.
  const { refused } = workOn(stateOfWork(run), keyOf(task));
  const forRun = isAnswered && !refused ? '' : scrub(told);
  if (run && knowsOf(run, task))
    postChange(run.folder, { kind: 'reopened', key: keyOf(task), note: forRun || undefined });
  const next = grantsSomething && !note ? whatFollows(view, task, granted) : undefined;
  return `${nameOf(task)} is ready again. ${who} ${next ?? 'takes it up.'}\n${indent(told)}`.trimEnd();
}

const knowsOf = (run: RunView, task: Task) => run.standing.isUndelivered || stateOfWork(run)?.work.has(keyOf(task));

/** An answer goes with its question, which a fresh agent has never seen. */
function toldOf(task: Task, note: string | undefined): string {
  const [reason, { diagnosis }] = [reasonForDrop(task), task.notes];
  const lines = [
    reason && `The owner dropped an earlier version of this work: ${reason}`,
    note && diagnosis && !isDropped(task) && `It was blocked: ${diagnosis}`,
    note && `The owner's answer: ${note}`,
  ];
  return lines.filter(Boolean).join('\n');
}

function requireRetriable({ holds, backlog }: View, task: Task, grantsSomething: boolean): void {
  const above = ancestorsOf(backlog, task).findLast(isDropped);
  if (above)
    throw new KelixError(
      `${task.id} was dropped with ${above.id}. \`kelix retry ${shellQuote(above.id)}\` brings both back.`,
    );
  const isHeld = holds.some(({ tasks }) => tasks.includes(task));
  if (task.status === 'blocked' || isHeld || (grantsSomething && task.status !== 'done')) return;
  const otherwise = task.status === 'done' ? ' To ask for a change, add --note "…".' : '';
  throw new KelixError(`${task.id} is ${task.status}, not blocked, so there is nothing to retry.${otherwise}`);
}

/** Returns whether the answer went into the owner's file. */
function editTask(
  { owners, change }: BacklogEditor,
  task: Task,
  granted: Granted,
  details: string | undefined,
): boolean {
  const own = owners.tasks.find((one) => keyOf(one) === keyOf(task));
  const grantsSomething = granted.allow || granted.proof;
  if (own?.status === 'blocked') {
    change([{ task: own, status: 'ready', diagnosis: '', details, ...granted }]);
    return true;
  }
  // The notes of a proposed task do not count, so granting it something accepts it.
  if (grantsSomething && own)
    change([{ task: own, status: own.status === 'proposed' ? 'ready' : undefined, ...granted }]);
  else if (grantsSomething)
    change([], [{ ...task, status: 'ready', notes: { ...task.notes, diagnosis: undefined, ...granted } }]);
  return false;
}

function whatFollows({ backlogRun: run, backlog }: View, task: Task, { allow, proof }: Granted): string | undefined {
  const { needs } = workOn(stateOfWork(run), keyOf(task)).refused ?? {};
  if (!needs || needs.greenTip) return undefined;
  const notes = { ...task.notes, allow: [task.notes.allow, allow].join('\n'), proof: proof ?? task.notes.proof };
  const rest = commandFor(task.id, unmet(needs, backlog, { ...task, status: 'ready', notes }));
  return rest
    ? `calls an agent for it, since the refused attempt needs more: \`${rest}\`.`
    : 'takes its refused attempt to the gate again, with no agent call.';
}
