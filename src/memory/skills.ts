import { basename, dirname } from 'node:path';
import { parseDocument, stringify } from 'yaml';
import { PATHS } from '../config/paths.ts';
import { isWithin } from '../util/files.ts';
import { normalised, oneLine, plain, slug } from '../util/text.ts';
import type { MemoryFiles } from './files.ts';
import { SKILL_FOLDERS } from './files.ts';
import { termsOf } from './search-index.ts';

export interface Skill {
  name: string;
  description: string;
  body: string;
  /** From the project's root. */
  path: string;
  standing: 'active' | 'proposed' | 'retired';
}

export const PROPOSED = `${PATHS.skills}/_proposed`;
export const RETIRED = `${PATHS.skills}/_retired`;
const LONGEST_DESCRIPTION = 1024;

/** Lenient, since skills come from many tools. A string says why this is not one. */
export function parseSkill(path: string, text: string): Skill | string {
  const [, header, body = ''] =
    /^\s*---[ \t]*\n([\s\S]*?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)([\s\S]*)/.exec(
      plain(normalised(text)).replaceAll('\u00a0', ' '),
    ) ?? [];
  if (header === undefined) return 'it does not start with front matter between two --- lines';
  if (header.length > 20_000) return 'its front matter is over 20,000 characters';
  // "description: Use when: …" is not YAML, and is how many are written.
  const quoted = header.replace(
    /^(name|description):[ \t]+([^\s"'|>[{].*)$(?!\n[ \t])/gm,
    (_, key, value) => `${key}: ${JSON.stringify(value)}`,
  );
  const document = [header, quoted]
    .map((yaml) => parseDocument(yaml, { schema: 'failsafe' }))
    .find(({ errors }) => !errors.length);
  if (!document) return 'its front matter is not valid YAML';
  const [name = '', description = ''] = ['name', 'description']
    .map((key) => document.get(key))
    .map((value) => (typeof value === 'string' ? value : ''));
  if (!name.trim() && !description.trim()) return 'it has neither a name nor a description';
  const standing = isWithin(PROPOSED, path) ? 'proposed' : isWithin(RETIRED, path) ? 'retired' : 'active';
  return {
    name: oneLine(name, 64) || basename(dirname(path)),
    description: oneLine(description, LONGEST_DESCRIPTION),
    body: body.trim(),
    path,
    standing,
  };
}

/** A name as agentskills.io wants it. Empty if nothing of it is left. */
export const strictName = (name: string): string => slug(name, 64);

export const writeSkill = ({ name, description, body }: Skill): string =>
  `---\n${stringify({ name: strictName(name), description: description || name }, { lineWidth: 0 })}---\n\n${body}\n`;

export type SkillCache = Map<string, { text: string; skill: Skill | string }>;

/** Every skill, of any standing. Of one name a retired one wins, then the first active one. */
export function findSkills(
  files: MemoryFiles,
  folders = SKILL_FOLDERS,
  cache: SkillCache = new Map(),
): { skills: Skill[]; broken: string[] } {
  const broken: string[] = [];
  const found = folders
    .flatMap((folder) => files.list(folder))
    .filter((path) => /\/skill\.md$/i.test(path))
    .flatMap((path) => {
      const text = files.read(path) ?? '';
      const known = cache.get(path);
      const skill = known?.text === text ? known.skill : parseSkill(path, text);
      cache.set(path, { text, skill });
      if (typeof skill === 'string') broken.push(`The skill ${path} is skipped: ${skill}.`);
      return typeof skill === 'string' ? [] : skill;
    });
  const byName = new Map<string, Skill>();
  for (const standing of ['retired', 'active', 'proposed'])
    for (const skill of found)
      if (skill.standing === standing && !byName.has(skill.name)) byName.set(skill.name, skill);
  return { skills: [...byName.values()], broken };
}

export function isNearDuplicate(a: Skill, b: Skill): boolean {
  const alike = (one: string, other: string) => {
    const [first, second] = [termsOf(one), termsOf(other)];
    const shared = [...first].filter((term) => second.has(term)).length;
    return shared >= 3 && shared / (first.size + second.size - shared) >= 0.7;
  };
  return (
    strictName(a.name) === strictName(b.name) ||
    alike(a.description, b.description) ||
    alike(`${a.description} ${a.body}`, `${b.description} ${b.body}`)
  );
}
