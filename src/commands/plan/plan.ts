import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { editBacklog } from '../../backlog/edit.ts';
import { parseBacklog } from '../../backlog/parse.ts';
import type { NewTask } from '../../backlog/task.ts';
import { PATHS } from '../../config/paths.ts';
import { ownWords } from '../../policy/untrusted.ts';
import type { Slot } from '../../prompt/template.ts';
import { fill, loadTemplate } from '../../prompt/template.ts';
import { loadView } from '../../report/view.ts';
import { scrub } from '../../secrets/secrets.ts';
import { KelixError } from '../../util/errors.ts';
import { MB, readIfThere, readText, readUntrusted, writeAtomic, writeFile } from '../../util/files.ts';
import { hash, plain, slug, titleOf } from '../../util/text.ts';
import { editOwnersBacklog } from '../backlog/editor.ts';
import type { Errand, ErrandRequest } from '../scratch-copy.ts';
import { withErrand } from '../scratch-copy.ts';
import type { Draft } from './draft.ts';
import { readDraft } from './draft.ts';
import type { Question } from './questions.ts';
import { describeDecisions, parseQuestions, questionsIn, recommendation, writeQuestions } from './questions.ts';

/** Gives a question's answer. Without one, the questions go to a file. */
export type Interviewer = (question: Question) => Promise<string>;

export type Planned = { waiting: string } | { tasks: NewTask[]; phases: string[] };

/** From a goal to a roadmap and proposed tasks in the owner's checkout. */
export function plan(request: ErrandRequest, goal: string, interviewer: Interviewer | undefined): Promise<Planned> {
  const { root } = request;
  const mark = `goal ${hash(goal)}`;
  const usual = `${PATHS.phases}/${slug(goal.split('\n')[0] ?? '') || 'plan'}`;
  // Two goals may start with the same line, and must not share answers.
  const other = /<!-- (goal \w+) -->/.exec(readText(join(root, usual, 'QUESTIONS.md'), MB)?.text ?? '')?.[1];
  const folder = other && other !== mark ? `${usual}-${hash(goal, 6)}` : usual;
  const file = join(root, folder, 'QUESTIONS.md');
  const before = readIfThere(join(root, PATHS.roadmap));
  const goalSlot = { GOAL: { text: goal, cap: 40_000, trusted: true } };

  return withErrand(request, 'plan', async (errand) => {
    const stored = parseQuestions(readText(file, MB)?.text ?? '');
    const questions = stored.length ? stored : await interview(errand, fill(loadTemplate(root, 'interview'), goalSlot));
    const open = questions.filter(({ answer }) => !answer);
    const save = () => writeAtomic(file, writeQuestions(questions, mark));
    if (open.length && !stored.length) save();
    if (open.length && !interviewer) return { waiting: relative(root, file) };
    for (const question of open) {
      question.answer = (await interviewer?.(question)) || recommendation(question);
      save();
    }
    const decisions = describeDecisions(questions);

    const draft = await draftPlan(errand, { ...goalSlot, DECISIONS: { text: decisions, cap: 20_000 } });
    if (readIfThere(join(root, PATHS.roadmap)) !== before)
      throw new KelixError(`${PATHS.roadmap} was edited meanwhile, so nothing was changed. Plan again.`, 1);
    const heading = `Plan: ${titleOf(goal, 70)}`;
    await editOwnersBacklog(root, ({ change }) => change([], draft.tasks, heading));
    writeAtomic(join(root, PATHS.roadmap), draft.roadmap);
    // The answers go where iterations look for them: to each new phase.
    for (const place of [
      folder,
      ...draft.phases.filter((id) => /^\w[\w .-]*$/.test(id)).map((id) => `${PATHS.phases}/${id}`),
    ]) {
      const path = `${place}/CONTEXT.md`;
      const text = [decisions && `# Decisions\n\n${decisions}`, readUntrusted(errand.worktree.path, path, MB)]
        .filter(Boolean)
        .join('\n');
      if (text && !existsSync(join(root, path))) writeFile(join(root, path), scrub(plain(text)));
    }
    return draft;
  });
}

async function interview({ ask, folder }: Errand, prompt: string): Promise<Question[]> {
  const questions = questionsIn(ownWords((await ask(prompt)).final, prompt));
  if (!questions)
    throw new KelixError(`the agent gave no readable QUESTIONS block. Plan again; its transcript is in ${folder}`, 1);
  return questions;
}

async function draftPlan(
  { ask, worktree, snapshot, site, folder }: Errand,
  slots: Record<string, Slot>,
): Promise<Draft> {
  const { root } = site;
  const view = await loadView(root);
  const roadmap = readText(join(root, PATHS.roadmap), MB)?.text ?? '';
  // Whatever the interview changed is no part of the draft.
  await worktree.snapshot();
  await worktree.checkout(snapshot);
  writeFile(join(worktree.path, view.planFile), view.backlog.text);
  const attempt = async (problems: string[]) => {
    const more = {
      BACKLOG_FILE: { text: view.planFile, cap: 4096 },
      FINDINGS: { text: problems.join('\n'), cap: 8000 },
    };
    await ask(fill(loadTemplate(root, 'plan'), { ...slots, ...more }));
    return readDraft(worktree.path, view, roadmap);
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
