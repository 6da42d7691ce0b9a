import { join } from 'node:path';
import { troubleOf } from '../../agents/answer.ts';
import type { AgentCalls } from '../../call/call.ts';
import { numbered, PATHS } from '../../config/paths.ts';
import type { Repository } from '../../git/repository.ts';
import { SENTINEL } from '../../policy/untrusted.ts';
import type { Halt } from '../../project/halt.ts';
import { fill } from '../../prompt/template.ts';
import type { LiveBacklog } from '../../records/live-backlog.ts';
import type { Records } from '../../records/records.ts';
import { scrub } from '../../secrets/secrets.ts';
import type { Base } from '../../state/events.ts';
import type { Journal } from '../../state/journal.ts';
import { readIfThere, writeAtomic } from '../../util/files.ts';
import { clip, indent } from '../../util/text.ts';
import type { Settings, Worker } from '../start/preflight.ts';

interface StudyParts {
  settings: Pick<Settings, 'config' | 'prompts' | 'goal'>;
  repository: Repository;
  journal: Journal;
  backlog: LiveBacklog;
  records: Records;
  calls: AgentCalls;
  halt: Halt;
}

interface StudyRequest {
  /** The base to bring up to date, if there is one. */
  base: Base | undefined;
  fingerprint: Record<string, string>;
  forks: boolean;
}

/** The agent call that primes a base: it studies the tip, and changes nothing. */
export class Study {
  readonly #parts: StudyParts;

  constructor(parts: StudyParts) {
    this.#parts = parts;
  }

  /** A string says why there is no base. */
  async run(worker: Worker, request: StudyRequest): Promise<Base | string> {
    const { journal, backlog, records, calls, halt } = this.#parts;
    const { base, fingerprint, forks } = request;
    const { id, tip, primings } = journal.state;
    const { phase } = backlog.preference;
    const head = await records.layOver(tip, new Map([...records.edited(), ...backlog.files('agent')]));
    const prompt = await this.#prompt(head, base);
    const number = numbered(primings + 1);
    journal.emit({ type: 'activity', doing: 'studying the repository' });
    const { work, end } = await calls.call({
      ledger: { purpose: 'prime', worker: worker.id },
      agents: worker.agents,
      job: {
        prompt,
        worktree: 'base',
        head,
        tree: head,
        readOnly: true,
        env: { KELIX_RUN_ID: id },
        transcript: `prime-${number}`,
      },
      // A rebase goes on in a copy of the conversation, so one that fails leaves the base whole.
      fork: worker.agents[0].forks && forks ? { prompt, session: { keep: true, from: base?.session } } : undefined,
    });
    if (end) halt.request(end, 'after-iteration');
    const { answer } = work;
    if (answer.failure?.kind === 'session' && base)
      return this.run(worker, { ...request, base: { ...base, session: undefined } });
    const text = scrub(answer.final).trim();
    const trouble = troubleOf(answer) ?? (text && text !== SENTINEL ? undefined : 'the agent wrote no notes');
    if (trouble) return trouble;
    const notes = `trunk-notes-${number}.md`;
    writeAtomic(join(journal.folder, notes), `${text}\n`);
    return { commit: tip, phase, notes, fingerprint, session: answer.session };
  }

  async #prompt(head: string, base: Base | undefined): Promise<string> {
    const { settings, repository, journal, backlog } = this.#parts;
    const { config, prompts, goal } = settings;
    const cap = config.agent.prime_notes_chars;
    const tasks = backlog.current.tasks
      .filter(({ status }) => status === 'ready')
      .map(({ id, title, notes }) => `${id}: ${title}\n${indent(clip(notes.details ?? '', 600))}`);
    const memory = config.memory.enabled ? await repository.read(head, PATHS.memory) : '';
    return fill(base ? prompts.rebase : prompts.prime, {
      LIMIT: { text: String(cap), cap: 20 },
      BACKLOG: { text: goal ?? tasks.join('\n'), cap: 40_000 },
      PROJECT_MEMORY: { text: memory ?? '', cap: 3 * config.memory.project_max_chars },
      TRUNK_NOTES: { text: (base && readIfThere(join(journal.folder, base.notes))) ?? '', cap: 2 * cap },
      DELTA: { text: base ? await deltaOf(repository, base.commit, journal.state.tip) : '', cap: 40_000 },
    });
  }
}

/** The commits and files that landed between two commits. */
export async function deltaOf(repository: Repository, from: string, to: string): Promise<string> {
  if (from === to) return '';
  const format = ['--no-show-signature', '--reverse', '--no-merges', '--name-status', '--format=%h %s'];
  const paths = ['--', ':/', `:(top,exclude)${repository.fromTop(PATHS.kelix)}`];
  const { text } = await repository.git(['log', ...format, `${from}..${to}`, ...paths], { accept: [128] });
  return text.replaceAll('\n\n', '\n');
}
