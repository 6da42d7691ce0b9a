import type { Reading } from '../incoming.ts';
import { labelled, lacking } from './fields.ts';
import { type Entry, entriesIn, field, fieldsIn, isEntry, readJson } from './json.ts';
import { linked, standingIn, type Ticket } from './tickets.ts';

/** beads' issues.jsonl. */
export function readBeads(text: string): Reading {
  const lines = text
    .split('\n')
    .flatMap((line, at) => (/^\s*($|```|\/\/|#)/.test(line) ? [] : [readJson(line, at + 1)]));
  const issues = lines.filter(isEntry).filter(({ id, title }) => id && title);
  if (issues.length === 0) {
    const keys = lines.filter(isEntry).flatMap(Object.keys);
    const missing = keys.includes('title') ? 'id' : 'title';
    throw lacking('key', `the ${missing} of an issue`, `"${missing}"`, keys);
  }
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
  const links = (kind: RegExp) =>
    entriesIn(issue.dependencies).flatMap((link) => (kind.test(String(link.type)) ? field(link, 'depends_on_id') : []));
  const standing = standingIn(
    fieldsIn({ ...issue, dependencies: [issue.dependencies].flat().filter((one) => !isEntry(one)) }),
  );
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
    ...standing,
    needs: [...standing.needs, ...links(/^(blocks|blocked.by|depends.on|waits.for)$/)],
    parent: links(/^parent(.child)?$/)[0] ?? standing.parent,
  };
}
