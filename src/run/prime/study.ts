import { join } from 'node:path';
import { troubleOf } from '../../agents/call.ts';
import { numbered, PATHS } from '../../config/paths.ts';
import { worktreeIn } from '../../git/layout.ts';
import type { Repository } from '../../git/repository.ts';
import { ownWords, SENTINEL } from '../../policy/untrusted.ts';
import { fill } from '../../prompt/template.ts';
import { scrub } from '../../secrets/secrets.ts';
import type { Base } from '../../state/events.ts';
import { readIfThere, readUntrusted, writeAtomic } from '../../util/files.ts';
import { clip, indent } from '../../util/text.ts';
import { serve } from '../../worker/call.ts';
import type { Run, WorkerPlan } from '../types.ts';

/** The commits and files that landed between two commits. */
export async function deltaOf(repository: Repository, from: string, to: string): Promise<string> {
  if (from === to) return '';
  const range = [
    '--no-show-signature',
    '--reverse',
    '--no-merges',
    '--name-status',
    '--format=%h %s',
    `${from}..${to}`,
  ];
  return (
    await repository.git(['log', ...range, '--', ':/', `:(top,exclude)${PATHS.kelix}`], { accept: [128] })
  ).text.replaceAll('\n\n', '\n');
}

interface Training {
  /** The base to bring up to date, if there is one. */
  base: Base | undefined;
  fingerprint: Record<string, string>;
  forks: boolean;
}

/** One agent call that studies the tip and changes nothing. A string says why it gave no base. */
export async function train(run: Run, worker: WorkerPlan, training: Training): Promise<Base | string> {
  const { plan, journal, repository, board } = run;
  const { base, fingerprint, forks } = training;
  const { tip, trainings } = journal.state;
  const { phase } = board.preference;
  const [own] = worker.agents;
  const worktree = worktreeIn(repository, 'base');
  await worktree.checkout(tip);
  await worktree.tidy();
  const open = board.current.tasks.filter(({ status }) => status === 'ready');
  const { prime_notes_chars: cap } = plan.config.agent;
  const prompt = fill(base ? plan.prompts.rebase : plan.prompts.prime, {
    LIMIT: { text: String(cap), cap: 20 },
    BACKLOG: {
      text:
        plan.goal ??
        open.map(({ id, title, notes }) => `${id}: ${title}\n${indent(clip(notes.details ?? '', 600))}`).join('\n'),
      cap: 40_000,
    },
    PROJECT_MEMORY: {
      text: (plan.config.memory.enabled && readUntrusted(worktree.path, PATHS.memory)) || '',
      cap: 3 * plan.config.memory.project_max_chars,
    },
    TRUNK_NOTES: { text: (base && readIfThere(join(journal.folder, base.notes))) ?? '', cap: 2 * cap },
    DELTA: { text: base ? await deltaOf(repository, base.commit, tip) : '', cap: 40_000 },
  });
  journal.emit({ type: 'activity', worker: worker.id, doing: 'studying the repository' });
  const answer = await serve(run, worker, {
    ledger: { purpose: 'prime' },
    ask: (agent) => ({
      prompt,
      worktree: { path: worktree.path, writable: [] },
      env: { KELIX_RUN_ID: journal.state.id },
      // A rebase goes on in a copy of the conversation, so one that fails leaves the base whole.
      session: agent === own && own.forks && forks ? { keep: true, from: base?.session } : undefined,
      transcript: join(journal.folder, `prime-${numbered(trainings + 1)}`),
    }),
  });
  worktree.destroy();
  if (answer.failure?.kind === 'session' && base)
    return train(run, worker, { ...training, base: { ...base, session: undefined } });
  const text = scrub(ownWords(answer.final, prompt)).trim();
  const trouble = troubleOf(answer) ?? (text && text !== SENTINEL ? undefined : 'the agent wrote no notes');
  if (trouble) return trouble;
  const notes = `trunk-notes-${numbered(trainings + 1)}.md`;
  writeAtomic(join(journal.folder, notes), `${text}\n`);
  return { commit: tip, phase, notes, fingerprint, session: answer.session };
}
