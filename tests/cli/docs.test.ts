import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { referencePages } from '../../scripts/reference.ts';
import { structureFindings } from '../../src/backlog/lint.ts';
import { parseBacklog } from '../../src/backlog/parse.ts';
import { parseRoadmap } from '../../src/backlog/roadmap.ts';
import { NOTE_KEYS } from '../../src/backlog/task.ts';
import { createProgram } from '../../src/cli/program.ts';
import { configSchema } from '../../src/config/schema.ts';
import { parseToml } from '../../src/config/toml.ts';
import { parseSkill, writeSkill } from '../../src/memory/skills.ts';
import { fleetSchema } from '../../src/run/fleet/config.ts';

const read = (path) => readFileSync(path, 'utf8');
const pages = [
  'README.md',
  ...['docs', 'integrations'].flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
  ),
].filter((path) => /\.(md|yml)$/.test(path));
const fenced = (text, language) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\\n([\\s\\S]*?)^\`\`\``, 'gm'))].map(([, body]) => body);

test('the reference pages are what `npm run docs` makes', () => {
  for (const [path, text] of Object.entries(referencePages())) expect(read(path)).toBe(text);
});

test.each(pages)('%s shows only commands, flags, keys and files that exist', (path) => {
  const text = read(path);
  for (const [line, rest] of text.matchAll(/(?<=^|`|&& |run: )kelix ([a-z][^`#|&>\n]*)/gm)) {
    const words = rest
      .replace(/"[^"]*"/g, '')
      .trim()
      .split(/\s+/);
    const named = (parent, word) => parent?.commands.find((command) => command.name() === word);
    const command = named(named(createProgram(), words[0]), words[1]) ?? named(createProgram(), words[0]);
    expect(
      command?.options.map(({ long }) => long),
      line,
    ).toEqual(expect.arrayContaining(words.filter((word) => word.startsWith('--') && word !== '--help')));
  }
  for (const toml of fenced(text, 'toml'))
    parseToml(toml, path, toml.includes('[[agents]]') ? fleetSchema : configSchema);
  for (const [, target] of text.matchAll(/\]\((?!http)([^)#]+)/g))
    expect(existsSync(join(dirname(path), target)), target).toBe(true);
});

test("the formats page's examples, and the skill that ships, are valid", () => {
  const [backlog, roadmap] = fenced(read('docs/formats.md'), 'markdown');
  const parsed = parseBacklog(backlog);
  expect([structureFindings(parsed), parsed.tasks.flatMap(({ notes }) => Object.keys(notes)).sort()]).toEqual([
    [],
    [...NOTE_KEYS].sort(),
  ]);
  expect(parseRoadmap(roadmap)).toMatchObject({ findings: [], phases: [{ id: 'P1' }] });
  const skill = read('integrations/skills/kelix/SKILL.md');
  expect(writeSkill(parseSkill('kelix/SKILL.md', skill))).toBe(skill);
});
