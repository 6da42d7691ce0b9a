import { join } from 'node:path';
import type { Task } from '../../backlog/task.ts';
import { IMPORTED, keyOf } from '../../backlog/task.ts';
import { PATHS } from '../../config/paths.ts';
import { openForge } from '../../forge/find-forge.ts';
import { remoteOf } from '../../forge/remote.ts';
import { visible } from '../../forge/requests.ts';
import { ignoreRuntimeMemory } from '../../memory/episodes.ts';
import { flagInjections } from '../../policy/untrusted.ts';
import { openProject } from '../../project/project.ts';
import { codeBlock } from '../../report/markdown/syntax.ts';
import { storiesOf } from '../../report/story.ts';
import { landings } from '../../report/summary.ts';
import { loadView } from '../../report/view.ts';
import { scrub } from '../../secrets/secrets.ts';
import { trackerOn } from '../../sources/forge-issues.ts';
import type { Incoming } from '../../sources/incoming.ts';
import { describePlaced, place } from '../../sources/incoming.ts';
import type { Tracker } from '../../sources/tracker.ts';
import { allRuns } from '../../state/journal.ts';
import { KelixError, messageOf } from '../../util/errors.ts';
import { parseJson, readIfThere, writeJson } from '../../util/files.ts';
import { clip, hash, short } from '../../util/text.ts';
import { editOwnersBacklog } from './editor.ts';

export async function trackerOfRemote(root: string, options: { label: string; remote?: string }): Promise<Tracker> {
  const project = await openProject(root);
  const remote = remoteOf(project.checkout, (await project.checkout.branch()) ?? '', options.remote);
  return trackerOn(await openForge(project, remote), options.label);
}

/** Pulls a tracker's new issues, then posts each outcome that it has not been told. */
export async function sync(
  root: string,
  tracker: Tracker,
  ready: boolean,
  tell: (text: string) => void,
): Promise<void> {
  const issues = await tracker.issues();

  const clean = (text: string) => flagInjections(visible(text.slice(0, 20_000)));
  const items = issues.map(
    ({ title, body, ...issue }): Incoming => ({
      ...issue,
      title: clean(title),
      details: body.trim() ? [clean(body)] : [],
      status: ready ? 'ready' : 'proposed',
      priority: issue.priority ?? 50,
      after: [],
    }),
  );
  const view = await editOwnersBacklog(root, (editor) => {
    const placed = place(editor.view.backlog, tracker.name, tracker.name, {
      format: tracker.name,
      prefix: tracker.name,
      items,
      skipped: [],
    });
    editor.change([], placed.tasks, `From ${tracker.name}`);
    tell(`From ${tracker.name}, ${describePlaced(placed)}`);
    return editor.view;
  });

  const file = join(root, PATHS.memoryFolder, `sync-${tracker.name}.json`);
  const posted = new Set(parseJson<{ posted: string[] }>(readIfThere(file))?.posted);
  const failures: string[] = [];
  for (const task of view.backlog.tasks) {
    // An agent can write a rationale too, but not on a task of the tracker's.
    const reference =
      task.by === tracker.name &&
      !task.parent &&
      new RegExp(`^${IMPORTED}${tracker.name} \\((\\S+)\\)`).exec(task.notes.rationale ?? '')?.[1];
    const key = hash(`${reference} ${task.status} ${task.status === 'blocked' ? task.notes.diagnosis : ''}`, 32);
    if (!reference || (task.status !== 'done' && task.status !== 'blocked') || posted.has(key)) continue;
    try {
      await tracker.comment(reference, scrub(await outcomeOf(root, task)), key);
    } catch (error) {
      if (failures.push(`${task.id}: ${messageOf(error)}`) >= 3) break;
      continue;
    }
    ignoreRuntimeMemory(root);
    writeJson(file, { v: 1, posted: [...posted.add(key)] });
    tell(`Posted that ${task.id} is ${task.status}.`);
  }
  if (failures.length)
    throw new KelixError(`some outcomes were not posted. The next sync tries again.\n${failures.join('\n')}`, 1);
}

async function outcomeOf(root: string, task: Task): Promise<string> {
  if (task.status === 'blocked')
    return `Kelix is blocked on this:\n\n${codeBlock(clip(task.notes.diagnosis ?? 'No diagnosis was given.', 2000))}`;
  for (const { state } of allRuns(root)) {
    if (state.outcomes.ended.get(keyOf(task))?.kind !== 'done') continue;
    const view = await loadView(root, { runId: state.id });
    const story = storiesOf(view).find(({ id, status }) => id === task.id && status === 'done');
    const landing = landings(story?.iterations ?? []).findLast(({ outcome }) => outcome === 'done');
    if (landing?.commit)
      return `Kelix finished this in ${short(landing.commit)} on \`${state.branch}\`. ${landing.verified ? 'The checks passed on a clean checkout.' : 'No checks were run.'}`;
  }
  return "This is marked done in Kelix's backlog.";
}
