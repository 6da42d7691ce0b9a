import { parse } from 'csv-parse/sync';
import { KelixError, messageOf } from '../../util/errors.ts';
import { oneLine } from '../../util/text.ts';
import type { Reading } from '../incoming.ts';
import { labelled } from './json.ts';
import { linked, stateOf, type Ticket } from './tickets.ts';

/** The values of a row under these headings. Jira repeats a heading for each value. */
type Row = (...headings: string[]) => string[];

/** The column of titles, with the sign that parts it from its neighbour. */
const TITLE = /([,;\t])[ "]*(?:summary|title)[ "]*(?:[,;\t]|$)|^[ "]*(?:summary|title)[ "]*([,;\t])/i;

const MOST_LINES_ABOVE = 10;

/** A tracker's export. Undefined without a column of titles. */
export function readCsv(given: string): Reading | undefined {
  const lines = given.replace(/^```\w*$/gm, '').split('\n');
  // A spreadsheet may have a title or a `sep=` line above the headings.
  const at = lines.slice(0, MOST_LINES_ABOVE).findIndex((line) => TITLE.test(line));
  const [, before, after] = TITLE.exec(lines[at] ?? '') ?? [];
  const delimiter = before ?? after;
  if (!delimiter) return undefined;
  const [header = [], ...records] = recordsIn(lines.join('\n'), delimiter, at + 1);
  const headings = header.map((heading) => heading.normalize('NFKC').trim().toLowerCase());
  const rows = records.map(
    (record): Row =>
      (...wanted) =>
        wanted
          .flatMap((one) => record.filter((value, at) => headings[at] === one && value.trim()))
          .map((value) => value.trim()),
  );
  const keys = new Map(rows.map((row) => [row('issue id')[0], row('issue key')[0]]));
  const tickets = inPlannedOrder(rows).map((row) => ticketOf(row, keys));
  return {
    format: "a tracker's CSV",
    prefix: 'row',
    items: linked(tickets.filter(({ title }) => title)),
    skipped: tickets.flatMap(({ title }) => (title ? [] : 'without a title')),
  };
}

/** Jira exports the newest first. Its rank is the order on the board. */
function inPlannedOrder(rows: Row[]): Row[] {
  const rank = (row: Row) => row('custom field (rank)', 'rank')[0] ?? '';
  const key = (row: Row) => row('issue key')[0] ?? '';
  const { compare } = new Intl.Collator('en', { numeric: true });
  const byRank = (a: Row, b: Row) => Number(rank(a) > rank(b)) - Number(rank(a) < rank(b));
  return rows.toSorted(rows.every(rank) ? byRank : (a, b) => compare(key(a), key(b)));
}

function recordsIn(text: string, delimiter: string, line: number): string[][] {
  try {
    return parse(text, {
      delimiter,
      from_line: line,
      relax_column_count: true,
      relax_quotes: true,
      skip_records_with_empty_values: true,
    });
  } catch (error) {
    throw new KelixError(`its CSV is broken (${oneLine(messageOf(error), 160)}). Mend that, and import it again.`);
  }
}

function ticketOf(row: Row, keys: Map<string | undefined, string | undefined>): Ticket {
  const [name = ''] = row('issue key', 'key', 'id');
  const isKey = /\p{L}/u.test(name);
  const [parent = ''] = row('parent key', 'parent id', 'parent', 'parent issue');
  return {
    name,
    // A key is the same in every export, whatever that file is called.
    ...(isKey ? { id: name, reference: name, source: 'a CSV export' } : {}),
    title: row('summary', 'title')[0] ?? '',
    details: [
      ...row('description'),
      ...labelled('Acceptance criteria', row('acceptance criteria', 'custom field (acceptance criteria)')),
    ],
    ...stateIn(row),
    needs: row('inward issue link (blocks)', 'blocked by').flatMap((value) => value.split(/[,;\s]+/)),
    parent: keys.get(parent) ?? parent,
    isGroup: /^epic$/i.test(row('issue type')[0] ?? ''),
    urgency: row('priority')[0],
  };
}

/** A team names its own states, so the tracker's other columns say what they mean. */
function stateIn(row: Row): Pick<Ticket, 'status' | 'skip'> {
  const state = stateOf(row('status', 'state')[0]);
  if (state.status === 'done') return state;
  if (row('canceled').length) return stateOf('cancelled');
  const isResolved = row('completed', 'resolution').some((value) => !/^(unresolved|false|no)$/i.test(value));
  if (isResolved || row('status category')[0] === 'Done') return { status: 'done' };
  return row('archived').length ? stateOf('archived') : state;
}
