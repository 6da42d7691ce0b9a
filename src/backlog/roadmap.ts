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

/** A heading or a requirement. Its line counts from 1. */
type Entry = { id: string; text: string; line: number } & (
  | { kind: 'milestone' | 'phase' | 'requirement' }
  | { kind: 'heading without id'; word: string }
);

export function parseRoadmap(text: string): Roadmap {
  const phases: Phase[] = [];
  const findings: Finding[] = [];
  const seen = new Set<string>();
  let milestone = '';
  let phase: Phase | undefined;
  const checkUnique = ({ id, line }: Entry) => {
    if (seen.has(id))
      findings.push(error('duplicate_id', line, `${id} is in the roadmap twice`, 'give each its own id'));
    seen.add(id);
  };
  for (const entry of readEntries(text)) {
    switch (entry.kind) {
      case 'heading without id':
        findings.push(missingId(entry.word, entry.line));
        break;
      case 'milestone':
        milestone = entry.id;
        phase = undefined;
        break;
      case 'phase':
        checkUnique(entry);
        phase = { id: entry.id, title: entry.text, milestone, requirements: [] };
        phases.push(phase);
        break;
      case 'requirement':
        checkUnique(entry);
        if (phase) phase.requirements.push({ id: entry.id, text: entry.text, line: entry.line });
        else findings.push(outsidePhase(entry));
    }
  }
  return { phases, findings };
}

function readEntries(text: string): Entry[] {
  const { visible } = scanMarkdown(splitLines(normalised(text)));
  return visible.flatMap((content = '', index) => {
    const cleaned = content.replace(/[\u00a0\u202f]/g, ' ').replaceAll('\u200b', '');
    return readEntry(cleaned.trim().slice(0, 2000), index + 1) ?? [];
  });
}

function readEntry(content: string, line: number): Entry | undefined {
  const [, requirement, wording = ''] = REQUIREMENT.exec(content) ?? [];
  if (requirement) return { kind: 'requirement', id: requirement, text: wording, line };
  const [, word, rest = ''] = HEADING.exec(content) ?? [];
  if (!word) return undefined;
  const [, id = rest, text = ''] = ID_AND_TITLE.exec(rest) ?? [];
  if (!id) return { kind: 'heading without id', word, id, text, line };
  return { kind: word.toLowerCase() === 'milestone' ? 'milestone' : 'phase', id, text, line };
}

const missingId = (word: string, line: number): Finding =>
  error('bad_heading', line, `this ${word.toLowerCase()} has no id`, `write "${word} <id> — <title>"`);

const outsidePhase = ({ id, line }: Entry): Finding =>
  error('req_outside_phase', line, `${id} is in no phase`, 'put it below a "### Phase <id> — <title>" heading');

function error(rule: string, line: number, message: string, fix: string): Finding {
  return { level: 'error', rule, line, message, fix };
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
