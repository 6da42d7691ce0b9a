import { join } from 'node:path';
import { PATHS } from '../config/paths.ts';
import { MB, readText } from '../util/files.ts';
import { normalised } from '../util/text.ts';
import { scanMarkdown, splitLines } from './markdown.ts';
import type { Backlog, Finding } from './task.ts';

export interface Phase {
  id: string;
  title: string;
  milestone: string;
  requirements: { id: string; text: string; line: number }[];
}

export interface Roadmap {
  phases: Phase[];
  findings: Finding[];
}

const HEADING = /^#{1,6}\s*(milestone|phase)\b\s*(.*)$/i;
const ID_AND_TITLE = /^(\S.*?)(?:\s*[—–]\s*|\s+--?\s+|\s*:\s+)(\S.*)$/;
const REQUIREMENT = /^\s*(?:[-*+•]|\d+[.)])\s*(?:\[[ xX]\]\s*)?\**(REQ-[\w.-]*\w)\**\s*[:—–-]\**\s*(.*)$/;

export function parseRoadmap(text: string): Roadmap {
  const phases: Phase[] = [];
  const findings: Finding[] = [];
  const seen = new Set<string>();
  let milestone = '';
  let phase: Phase | undefined;
  for (const [index, visible] of scanMarkdown(splitLines(normalised(text))).visible.entries()) {
    const line = (visible ?? '')
      .replace(/[\u00a0\u202f]/g, ' ')
      .replaceAll('\u200b', '')
      .trim();
    const report = (rule: string, message: string, fix: string) =>
      findings.push({ level: 'error', rule, line: index + 1, message, fix });
    const once = (id: string) =>
      seen.has(id) ? report('duplicate_id', `${id} is in the roadmap twice`, 'give each its own id') : seen.add(id);
    const [, kind, rest = ''] = HEADING.exec(line.slice(0, 2000)) ?? [];
    const [, id = rest, title = ''] = ID_AND_TITLE.exec(rest) ?? [];
    const [, requirement, wording = ''] = REQUIREMENT.exec(line.slice(0, 2000)) ?? [];
    if (kind && !id) report('bad_heading', `this ${kind.toLowerCase()} has no id`, `write "${kind} <id> — <title>"`);
    else if (kind?.toLowerCase() === 'milestone') [milestone, phase] = [id, undefined];
    else if (kind) {
      once(id);
      phase = { id, title, milestone, requirements: [] };
      phases.push(phase);
    } else if (requirement) {
      once(requirement);
      if (phase) phase.requirements.push({ id: requirement, text: wording, line: index + 1 });
      else
        report(
          'req_outside_phase',
          `${requirement} is in no phase`,
          'put it below a "### Phase <id> — <title>" heading',
        );
    }
  }
  return { phases, findings };
}

export const readRoadmap = (root: string): Roadmap => parseRoadmap(readText(join(root, PATHS.roadmap), MB)?.text ?? '');

/** What the roadmap and the backlog do not agree on. */
export function crossFindings({ phases }: Roadmap, { tasks }: Backlog): { roadmap: Finding[]; backlog: Finding[] } {
  const requirements = phases.flatMap((phase) => phase.requirements);
  const known = new Set([...phases, ...requirements].map(({ id }) => id));
  const named = new Set(tasks.flatMap(({ req }) => req));
  const warning = (rule: string, line: number, message: string, fix: string, task?: string): Finding => ({
    level: 'warning',
    rule,
    line,
    message,
    fix,
    task,
  });
  return {
    roadmap: requirements
      .filter(({ id }) => !named.has(id))
      .map(({ id, line }) =>
        warning('uncovered_req', line, `no task names ${id}`, `add "| req: ${id}" to the task that meets it`),
      ),
    backlog: (phases.length ? tasks : [])
      .filter(({ status }) => status !== 'done')
      .flatMap(({ id, line, phase, req }) =>
        [phase ?? [], req]
          .flat()
          .filter((name) => !known.has(name))
          .map((name) =>
            warning('not_in_roadmap', line + 1, `${name} is not in the roadmap`, 'correct it, or add it there', id),
          ),
      ),
  };
}
