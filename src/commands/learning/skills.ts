import { cpSync, existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { PATHS } from '../../config/paths.ts';
import type { Skill } from '../../memory/skills.ts';
import { findSkills, PROPOSED, RETIRED, strictName, writeSkill } from '../../memory/skills.ts';
import { loadView, memoryOf } from '../../report/view.ts';
import { KelixError } from '../../util/errors.ts';
import { isWithin, readIfThere, remove, writeFile } from '../../util/files.ts';
import { hash, nearest } from '../../util/text.ts';
import type { LedgerRow, Score } from './metrics.ts';
import { loadMetrics, scoreOf } from './metrics.ts';

// The owner's commands on skills. They see an unmerged run's skills too.

export interface SkillReport extends Omit<Skill, 'body'> {
  /** Iterations whose prompt offered it, and the others. */
  with: Score;
  without: Score;
}

async function openSkills(root: string) {
  const files = await memoryOf(await loadView(root));
  return { files, ...findSkills(files) };
}

export async function listSkills(root: string): Promise<{ skills: SkillReport[]; broken: string[] }> {
  const { skills, broken } = await openSkills(root);
  const judged = loadMetrics(root).iterations.filter(({ verified }) => typeof verified === 'boolean');
  const reports = skills.map(({ body: _, ...skill }) => {
    const used = ({ skills_injected: names }: LedgerRow) =>
      Array.isArray(names) && (names.includes(skill.name) || names.includes(basename(dirname(skill.path))));
    return { ...skill, with: scoreOf(judged.filter(used)), without: scoreOf(judged.filter((row) => !used(row))) };
  });
  return {
    skills: reports.sort((a, b) => a.standing.localeCompare(b.standing) || a.name.localeCompare(b.name)),
    broken,
  };
}

/** Promotes or retires a skill, in the owner's checkout. Says what it did. */
export async function moveSkill(root: string, name: string, standing: 'active' | 'retired'): Promise<string> {
  const { skills, files } = await openSkills(root);
  const skill = requireSkill(skills, name);
  if (skill.standing === standing) return `${skill.name} is already ${standing}.`;
  // A retired one keeps its name, by which it hides the same skill in another tool's folder or on a run's branch.
  const folder = strictName(skill.name) || hash(skill.name);
  const [from, to] = [dirname(skill.path), `${standing === 'active' ? PATHS.skills : RETIRED}/${folder}`];
  const text = files.read(skill.path) ?? '';
  const taken = readIfThere(join(root, to, 'SKILL.md'));
  if (taken !== undefined && taken !== text) throw new KelixError(`${to} exists already. Rename or remove it first.`);
  const isOwn = isOwnFolder(root, from);
  if (isOwn) cpSync(join(root, from), join(root, to), { recursive: true });
  const isStrict = skill.name === folder && skill.description !== '';
  writeFile(
    join(root, to, 'SKILL.md'),
    standing === 'retired' || isStrict ? text : writeSkill({ ...skill, name: folder }),
  );
  if (isOwn) remove(join(root, from));
  return `${skill.name} is now ${standing}, in ${to}.`;
}

function requireSkill(skills: Skill[], name: string): Skill {
  const skill = skills.find((one) => one.name === name) ?? skills.find(({ path }) => basename(dirname(path)) === name);
  if (skill) return skill;
  const names = skills.map((one) => one.name);
  const guess = nearest(name, names);
  const advice = guess ? `Did you mean ${guess}?` : '`kelix skills list` shows them.';
  throw new KelixError(`there is no skill ${name}. ${advice}`);
}

/** Only a single skill's folder among Kelix's skills, in the owner's checkout, may be moved whole. */
const isOwnFolder = (root: string, folder: string): boolean =>
  isWithin(PATHS.skills, folder) &&
  ![PATHS.skills, PROPOSED, RETIRED].includes(folder as never) &&
  existsSync(join(root, folder));
