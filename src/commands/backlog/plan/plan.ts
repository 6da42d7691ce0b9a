import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { editBacklog } from '../../../backlog/edit.ts';
import { parseBacklog } from '../../../backlog/parse.ts';
import type { NewTask } from '../../../backlog/task.ts';
import { PATHS } from '../../../config/paths.ts';
import { loadTemplate } from '../../../prompt/files.ts';
import type { Slot } from '../../../prompt/template.ts';
import { fill } from '../../../prompt/template.ts';
import { loadView } from '../../../report/view.ts';
import { scrub } from '../../../secrets/secrets.ts';
import { makeRunFolder } from '../../../state/journal.ts';
import { KelixError } from '../../../util/errors.ts';
import { MB, readIfThere, readText, readUntrusted, remove, writeAtomic, writeFile } from '../../../util/files.ts';
import { hash, plain, slug, titleOf } from '../../../util/text.ts';
import type { ScratchCopy, ScratchRequest } from '../../scratch-copy.ts';
import { withScratchCopy } from '../../scratch-copy.ts';
import { editOwnersBacklog } from '../editor.ts';
import type { Draft } from './draft.ts';
import { readDraft } from './draft.ts';
import type { Question } from './questions.ts';
import {
  describeDecisions,
  parseQuestions,
  questionsIn,
  recommendation,
  withOptions,
  writeQuestions,
} from './questions.ts';

/** Gives a question's answer. Without one, the questions go to a file. */
export type Interviewer = (question: Question) => Promise<string>;

export type Planned = { waiting: string } | { tasks: NewTask[]; phases: string[] };

/** From a goal to a roadmap and proposed tasks in the owner's checkout. Without one, it goes on with the last. */
export async function plan(
  request: ScratchRequest,
  given: string | undefined,
  interviewer: Interviewer | undefined,
): Promise<Planned> {
  const unfinished = join(makeRunFolder(request.root, ''), 'goal-to-plan.md');
  const goal = given ?? readIfThere(unfinished);
  if (goal === undefined) throw new KelixError('there is no goal. Give it as text, or with --goal-file.');
  writeFile(unfinished, goal);
  const planned = await planFor(request, goal, interviewer);
  if (!('waiting' in planned)) remove(unfinished);
  return planned;
}

function planFor(request: ScratchRequest, goal: string, interviewer: Interviewer | undefined): Promise<Planned> {
  const { root, config } = request;
  const mark = `goal ${hash(goal)}`;
  const usual = `${PATHS.phases}/${slug(goal.split('\n')[0] ?? '') || 'plan'}`;
  // Two goals may start with the same line, and must not share answers.
  const other = /<!-- (goal \w+) -->/.exec(readText(join(root, usual, 'QUESTIONS.md'), MB)?.text ?? '')?.[1];
  const folder = other && other !== mark ? `${usual}-${hash(goal, 6)}` : usual;
  const file = join(root, folder, 'QUESTIONS.md');
  const before = readIfThere(join(root, PATHS.roadmap));
  const slots = {
    GOAL: { text: goal, cap: 40_000, trusted: true },
    CHECKS: { text: config.verify.commands.join('\n'), cap: 4000, trusted: true },
  };

  return withScratchCopy(request, 'plan', async (copy) => {
    const stored = parseQuestions(readText(file, MB)?.text ?? '');
    const questions = stored.length ? stored : await interview(copy, fill(loadTemplate(root, 'interview'), slots));
    const save = () => writeAtomic(file, writeQuestions(questions, mark));
    const open = questions.filter(({ answer }) => !answer);
    if (open.length && !stored.length) save();
    if (open.length && !interviewer) return { waiting: relative(root, file) };
    await answerQuestions(open, interviewer, save);
    const decisions = describeDecisions(questions);

    const draft = await draftPlan(copy, { ...slots, DECISIONS: { text: decisions, cap: 20_000 } });
    if (readIfThere(join(root, PATHS.roadmap)) !== before)
      throw new KelixError(`${PATHS.roadmap} was edited meanwhile, so nothing was changed. Plan again.`, 1);
    const heading = `Plan: ${titleOf(goal, 70)}`;
    await editOwnersBacklog(root, ({ change }) => change([], draft.tasks, heading));
    writeAtomic(join(root, PATHS.roadmap), draft.roadmap);
    const phases = draft.phases.filter((id) => /^\w[\w .-]*$/.test(id)).map((id) => `${PATHS.phases}/${id}`);
    for (const place of [folder, ...phases]) writeContext(root, copy, { path: `${place}/CONTEXT.md`, decisions });
    return draft;
  });
}

async function answerQuestions(
  open: Question[],
  interviewer: Interviewer | undefined,
  save: () => void,
): Promise<void> {
  for (const question of open) {
    question.answer = withOptions((await interviewer?.(question)) ?? '', question) || recommendation(question);
    save();
  }
}

/** The answers go where iterations look for them, with whatever the agent wrote there. */
function writeContext(root: string, copy: ScratchCopy, { path, decisions }: { path: string; decisions: string }): void {
  const text = [decisions && `# Decisions\n\n${decisions}`, readUntrusted(copy.path, path, MB)]
    .filter(Boolean)
    .join('\n');
  if (text && !existsSync(join(root, path))) writeFile(join(root, path), scrub(plain(text)));
}

async function interview({ ask, folder }: ScratchCopy, prompt: string): Promise<Question[]> {
  const questions = questionsIn((await ask(prompt)).answer.final);
  if (!questions)
    throw new KelixError(`the agent gave no readable QUESTIONS block. Plan again; its transcript is in ${folder}`, 1);
  return questions;
}

async function draftPlan(
  { ask, path, snapshot, workspace, folder }: ScratchCopy,
  slots: Record<string, Slot>,
): Promise<Draft> {
  const { root } = workspace.launcher;
  const view = await loadView(root);
  const roadmap = readText(join(root, PATHS.roadmap), MB)?.text ?? '';
  const files = new Map([[view.planFile, { bytes: Buffer.from(view.backlog.text) }]]);
  // Whatever the interview changed is no part of the draft.
  let tree = await workspace.repository.commit({ parents: [snapshot], message: 'to plan from', files });
  const attempt = async (problems: string[]) => {
    const more = {
      BACKLOG_FILE: { text: view.planFile, cap: 4096 },
      FINDINGS: { text: problems.join('\n'), cap: 8000 },
    };
    ({ tree } = await ask(fill(loadTemplate(root, 'plan'), { ...slots, ...more }), tree));
    return readDraft(path, view, roadmap);
  };
  const first = await attempt([]);
  const draft = first.problems.length ? await attempt(first.problems) : first;
  if (draft.problems.length === 0) return draft;
  writeFile(join(folder, 'draft.md'), `${draft.roadmap}\n${editBacklog(parseBacklog(''), [], draft.tasks)}`);
  throw new KelixError(
    `the draft failed lint twice, so the backlog and the roadmap are as they were. It is in ${folder}/draft.md\n${draft.problems.slice(0, 10).join('\n')}`,
    1,
  );
}
