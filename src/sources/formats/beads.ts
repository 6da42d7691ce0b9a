import type { Reading } from '../incoming.ts';
import { type Entry, entriesIn, field, isEntry, labelled, readJson } from './json.ts';
import { linked, stateOf, type Ticket } from './tickets.ts';

/** beads' issues.jsonl. Undefined if no line is an issue. */
export function readBeads(text: string): Reading | undefined {
  const lines = text
    .split('\n')
    .flatMap((line, at) => (/^\s*($|```|\/\/|#)/.test(line) ? [] : [readJson(line, at + 1)]));
  const issues = lines.filter(isEntry).filter(({ id, title }) => id && title);
  if (issues.length === 0) return undefined;
  // After a merge in git, an issue may have several lines.
  const latest = new Map(issues.map((issue) => [issue.id, issue]));
  return {
    format: "beads' issues",
    prefix: 'bd',
    items: linked([...latest.values()].map(ticketOf)),
    skipped: Array.from({ length: lines.length - latest.size }, () => 'not an issue, or an earlier line of one'),
  };
}

function ticketOf(issue: Entry): Ticket {
  const [name = ''] = field(issue, 'id');
  const links = (kind: string) =>
    entriesIn(issue.dependencies).flatMap((link) => (link.type === kind ? field(link, 'depends_on_id') : []));
  return {
    name,
    id: name,
    reference: name,
    title: field(issue, 'title')[0] ?? '',
    details: [
      ...field(issue, 'description'),
      ...labelled('Design', field(issue, 'design')),
      ...labelled('Acceptance criteria', field(issue, 'acceptance_criteria')),
      ...labelled('Notes', field(issue, 'notes')),
    ],
    ...stateOf(field(issue, 'status')[0]),
    needs: links('blocks'),
    parent: links('parent-child')[0],
    isGroup: issue.issue_type === 'epic',
    urgency: field(issue, 'priority')[0],
  };
}
