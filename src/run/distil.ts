import { join, relative } from 'node:path';
import { callAgent, troubleOf } from '../agents/call.ts';
import { transcriptEnd } from '../agents/transcript.ts';
import { worktreeIn } from '../git/layout.ts';
import { filesIn } from '../memory/files.ts';
import { findSkills, isNearDuplicate, PROPOSED, parseSkill, strictName, writeSkill } from '../memory/skills.ts';
import { fill } from '../prompt/template.ts';
import { scrub } from '../secrets/secrets.ts';
import type { End, IterationEnded } from '../state/events.ts';
import { MB, readUntrusted, writeFile } from '../util/files.ts';
import { count, oneLine, plain } from '../util/text.ts';
import { spentBudget } from '../worker/budget.ts';
import { callBudget } from '../worker/call.ts';
import type { Run } from './types.ts';

const MOST_CANDIDATES = 3;
const LONGEST_SECONDS = 600;
const RECORD_CAP = 40_000;

/** One bounded agent call that turns a night's work into candidate skills. It never changes how the run ends. */
export async function distil(run: Run, end: End, night: IterationEnded[]): Promise<void> {
  const { plan, journal, repository, gate, halt, site } = run;
  const { config, budget } = plan;
  const agent = plan.workers[0]?.agents.find(({ label }) => (run.rests.get(label)?.until ?? 0) <= Date.now());
  const endedWell =
    ['completed', 'max_iterations', 'blocked'].includes(end.status) &&
    !halt.end &&
    !spentBudget(budget, journal.state.spent);
  const isWanted = config.memory.enabled && config.memory.distill_skills && night.some(({ commit }) => commit);
  if (!isWanted || !endedWell || !agent || agent.isUsedUp?.()) return;

  journal.emit({ type: 'activity', doing: 'distilling skills' });
  const worktree = worktreeIn(repository, 'distil');
  await worktree.checkout(journal.state.tip);
  const files = filesIn(worktree.path);
  const known = findSkills(files).skills;
  const old = new Set(files.list(PROPOSED));
  const prompt = fill(plan.prompts.distil, {
    SKILLS: { text: known.map(({ name, description }) => `- ${name}: ${description}`).join('\n'), cap: 8000 },
    RECORD: { text: recordOf(journal.folder, night.slice(-30)), cap: RECORD_CAP },
  });
  const timeout_seconds = Math.min(config.agent.timeout_seconds || LONGEST_SECONDS, LONGEST_SECONDS);
  const answer = await callAgent(
    { ...site, signal: halt.soon, config: { ...config, agent: { ...config.agent, timeout_seconds } } },
    agent,
    {
      prompt,
      worktree,
      transcript: join(journal.folder, 'distill/distill'),
      ledger: { purpose: 'distil', record: journal.emit },
      budget: callBudget(run, 1),
    },
  );
  const trouble = troubleOf(answer);
  if (trouble)
    return halt.end ? undefined : journal.emit({ type: 'warning', message: `No skills were distilled: ${trouble}` });

  const kept = new Map<string, Buffer>();
  for (const path of files.list(PROPOSED).filter((one) => !old.has(one) && one.endsWith('/SKILL.md'))) {
    const skill = parseSkill(path, scrub(plain(readUntrusted(worktree.path, path, MB / 16) ?? '')));
    if (typeof skill === 'string' || !skill.description || !strictName(skill.name) || kept.size >= MOST_CANDIDATES)
      continue;
    const place = `${PROPOSED}/${strictName(skill.name)}/SKILL.md`;
    if (old.has(place) || known.some((other) => isNearDuplicate(skill, other))) continue;
    known.push(skill);
    kept.set(place, Buffer.from(writeSkill(skill)));
  }
  const refusal =
    kept.size &&
    (await gate.addKelixFiles(
      kept,
      `propose ${count(kept.size, 'skill')}`,
      join(journal.folder, 'distill/verify.log'),
    ));
  if (!refusal) return;
  for (const [place, text] of kept) writeFile(join(journal.folder, 'distill', relative(PROPOSED, place)), text);
  journal.emit({
    type: 'warning',
    message: `The distilled skills did not land, since ${refusal}. They are in the run's distill folder.`,
  });
}

function recordOf(folder: string, iterations: IterationEnded[]): string {
  const room = Math.floor((0.9 * RECORD_CAP) / iterations.length) - 400;
  const told = iterations.map(({ iteration, task, outcome, reason }) => {
    const head = oneLine(`## Iteration ${iteration}, ${task.id}: ${task.title} (${outcome}) ${reason}`, 390);
    return `${head}\n${transcriptEnd(folder, iteration, room)}`;
  });
  return told.join('\n');
}
