import { join } from 'node:path';
import { requireTask } from '../../backlog/file.ts';
import { selectable } from '../../backlog/select.ts';
import { loadConfig } from '../../config/load.ts';
import { Recall } from '../../memory/recall.ts';
import type { Context } from '../../prompt/context.ts';
import { gatherContext } from '../../prompt/context.ts';
import { assignmentFor, iterationPrompt, loadIterationTemplate } from '../../prompt/iteration.ts';
import { loadView, memoryOf, stateOfWork } from '../../report/view.ts';
import { idsOf } from '../../state/holds.ts';
import { KelixError } from '../../util/errors.ts';
import { readIfThere } from '../../util/files.ts';

/** The prompt that the next iteration would get. It calls no agent and changes nothing. */
export async function previewPrompt(
  root: string,
  id: string | undefined,
): Promise<{ prompt: string; task: string } & Pick<Context, 'items' | 'warnings'>> {
  const config = loadConfig(root);
  const view = await loadView(root);
  const { backlog, backlogRun: run, position } = view;
  const task = id
    ? requireTask(view, id)
    : selectable(backlog, { autonomy: config.autonomy.level, phase: position?.phase, held: idsOf(view.holds) })[0];
  if (!task) throw new KelixError('no task can start now. Name one, or add one with `kelix add`.', 1);
  const state = run?.state.goal ? undefined : stateOfWork(run);
  const { slots, items, warnings } = gatherContext(
    new Recall(root),
    await memoryOf(view),
    config,
    task,
    position?.phase,
  );
  const [base] = config.agent.prime && state && run?.standing.run === 'open' ? state.bases.values() : [];
  const notes = (base && run && !base.session && readIfThere(join(run.folder, base.notes))) || '';
  const template = loadIterationTemplate(root, config, { primed: config.agent.prime });
  const context = { ...slots, TRUNK_NOTES: { text: notes, cap: config.agent.prime_notes_chars } };
  return {
    prompt: iterationPrompt(template, config, assignmentFor(task, backlog, state, config.verify.commands), context),
    task: task.id,
    items,
    warnings,
  };
}
