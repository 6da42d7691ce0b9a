import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { newTask } from '../src/backlog/task.ts';
import { configSchema } from '../src/config/schema.ts';
import { Recall } from '../src/memory/recall.ts';
import { gatherContext } from '../src/prompt/context.ts';
import { writeFile } from '../src/util/files.ts';
import { fixture, medians, ms, range, row } from './fixture.ts';

const TOP = 5;

export function memory(): void {
  const skills = range(500).map((n) => [
    `.kelix/skills/s${n}/SKILL.md`,
    `---\nname: s${n}\ndescription: How to write file ${n}\n---\nSteps.\n`,
  ]);
  const notes = range(5000).map(
    (n) => `- File ${n} is written by module ${n % 97}, and its tests need fixture ${n % 13}.\n`,
  );
  const p = fixture({ tasks: 1, files: { ...Object.fromEntries(skills), '.kelix/memory/project.md': notes.join('') } });
  const episode = (n: number) =>
    `${JSON.stringify({ ts: new Date(n * 60_000).toISOString(), run: `r${Math.floor(n / 25)}`, task: `T${n}`, title: `write file ${n}`, rationale: `wrote it with helper ${n % 31}`, verified: n % 5 > 0, failure: n % 5 ? '' : 'the check failed' })}\n`;
  const withEpisodes = (count: number) => {
    writeFile(join(p.root, '.kelix/memory/episodes.jsonl'), range(count).map(episode).join(''));
    return ms(medians(5, () => p.kelix('prompt'))[0] ?? 0);
  };
  row(
    '`prompt` with 5,000 notes, 500 skills and 10,000 or 100,000 episodes',
    `${withEpisodes(10_000)} or ${withEpisodes(100_000)}`,
  );

  const set = JSON.parse(readFileSync('bench/retrieval.json', 'utf8')) as {
    notes: Record<string, string>;
    tasks: Record<string, string[]>;
  };
  const all = Object.values(set.notes).map((note) => `- ${note}`);
  const files = { read: (path: string) => (path.endsWith('project.md') ? all.join('\n') : undefined), list: () => [] };
  const recall = new Recall(p.home);
  const ranked = (title: string) =>
    gatherContext(
      recall,
      files,
      configSchema.parse({}),
      newTask({ id: 'T', title }),
      undefined,
    ).slots.PROJECT_MEMORY?.text.split('\n') ?? [];
  const pairs = Object.entries(set.tasks).flatMap(([title, names]) =>
    names.map((name) => ({ title, note: `- ${set.notes[name]}` })),
  );
  const found = (pick: (title: string) => string[]) =>
    pairs.filter(({ title, note }) => pick(title).slice(0, TOP).includes(note)).length;
  row(
    `Relevant notes among the first ${TOP} of ${all.length}`,
    `${found(ranked)} of ${pairs.length}, against ${found(() => all.toReversed())} for the newest notes`,
  );
}
