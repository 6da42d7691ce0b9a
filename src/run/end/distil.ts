import { troubleOf } from '../../agents/answer.ts';
import { transcriptEnd } from '../../agents/transcript.ts';
import type { AgentCalls } from '../../call/call.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import { filesAt, type MemoryFiles } from '../../memory/files.ts';
import { findSkills, isNearDuplicate, PROPOSED, parseSkill, strictName, writeSkill } from '../../memory/skills.ts';
import { fill } from '../../prompt/template.ts';
import type { FileEdit } from '../../records/edits.ts';
import type { LiveBacklog } from '../../records/live-backlog.ts';
import type { Records } from '../../records/records.ts';
import { scrub } from '../../secrets/secrets.ts';
import type { IterationEnded } from '../../state/events.ts';
import type { Journal } from '../../state/journal.ts';
import { messageOf } from '../../util/errors.ts';
import { MB } from '../../util/files.ts';
import { oneLine, plain } from '../../util/text.ts';
import type { Settings, Worker } from '../start/preflight.ts';

interface DistillerParts {
  settings: Pick<Settings, 'config' | 'prompts' | 'workers'>;
  repository: RunRepository;
  journal: Journal;
  backlog: LiveBacklog;
  records: Records;
  calls: AgentCalls;
}

const MOST_CANDIDATES = 3;
const MOST_ITERATIONS = 30;
const LONGEST_SKILL = MB / 16;
const LONGEST_SECONDS = 600;
const RECORD_CAP = 40_000;

/** One agent call that turns a night's work into proposed skills. It never changes how the run ends. */
export class Distiller {
  readonly #parts: DistillerParts;
  #latest: IterationEnded[] = [];
  #hasLanded = false;

  constructor(parts: DistillerParts) {
    this.#parts = parts;
    parts.journal.subscribe((event) => {
      if (event.type !== 'iteration_ended') return;
      this.#latest = [...this.#latest, event].slice(-MOST_ITERATIONS);
      this.#hasLanded ||= event.commit !== undefined;
    });
  }

  async distil(): Promise<void> {
    const { settings, journal, calls } = this.#parts;
    const { memory } = settings.config;
    const [worker] = settings.workers;
    if (!memory.enabled || !memory.distill_skills || !this.#hasLanded) return;
    if (!worker || calls.isUsedUp(worker.id, worker.agents[0])) return;
    const trouble = await this.#propose(worker).catch(messageOf);
    if (trouble) journal.emit({ type: 'warning', message: `No skills were distilled: ${trouble}` });
  }

  /** Says what went wrong, if anything did. */
  async #propose({ id, agents }: Worker): Promise<string | undefined> {
    const { settings, repository, journal, backlog, records, calls } = this.#parts;
    journal.emit({ type: 'activity', doing: 'distilling skills' });
    const head = await records.layOver(journal.state.tip, new Map([...records.edited(), ...backlog.files('agent')]));
    const before = await filesAt(repository, head);
    const known = findSkills(before).skills.map(({ name, description }) => `- ${name}: ${description}`);
    const prompt = fill(settings.prompts.distil, {
      SKILLS: { text: known.join('\n'), cap: 8000 },
      RECORD: { text: describeNight(journal.folder, this.#latest), cap: RECORD_CAP },
    });
    const { work } = await calls.call({
      ledger: { purpose: 'distil', worker: id },
      agents,
      job: { prompt, worktree: 'distil', head, tree: head, env: {}, transcript: 'distill/distill' },
      optional: { timeoutSeconds: LONGEST_SECONDS },
    });
    if (work.answer.how === 'aborted') return undefined;
    const trouble = troubleOf(work.answer);
    const edits = trouble ? [] : newSkills(before, await filesAt(repository, work.tree));
    if (edits.length) journal.emit({ type: 'records_changed', why: 'distilled', records: records.store(edits) });
    return trouble;
  }
}

/** The agent's proposals that are well formed and say something new, each as the file that it would be. */
function newSkills(before: MemoryFiles, after: MemoryFiles): FileEdit[] {
  const known = findSkills(before).skills;
  const old = new Set(before.list(PROPOSED));
  const edits: FileEdit[] = [];
  for (const file of after.list(PROPOSED).filter((one) => !old.has(one))) {
    const text = after.read(file) ?? '';
    const skill = parseSkill(file, text.length > LONGEST_SKILL ? '' : scrub(plain(text)));
    if (typeof skill === 'string' || !skill.description || !strictName(skill.name)) continue;
    const path = `${PROPOSED}/${strictName(skill.name)}/SKILL.md`;
    if (old.has(path) || known.some((other) => isNearDuplicate(skill, other))) continue;
    known.push(skill);
    edits.push({ path, after: Buffer.from(writeSkill(skill)), executable: false });
  }
  return edits.slice(0, MOST_CANDIDATES);
}

function describeNight(folder: string, iterations: IterationEnded[]): string {
  const room = Math.floor((0.9 * RECORD_CAP) / iterations.length) - 400;
  const told = iterations.map(({ iteration, task, outcome, reason }) => {
    const head = oneLine(`## Iteration ${iteration}, ${task.id}: ${task.title} (${outcome}) ${reason}`, 390);
    return `${head}\n${transcriptEnd(folder, iteration, room)}`;
  });
  return told.join('\n');
}
