import { parse } from 'csv-parse/sync';
import { KelixError, messageOf } from '../../util/errors.ts';
import { oneLine } from '../../util/text.ts';
import type { Reading } from '../incoming.ts';
import { columnOf } from './columns.ts';
import { type Fields, fieldsOf, labelled, lacking, plainKey, quotedKeys } from './fields.ts';
import { isDone, isSet } from './states.ts';
import { linked, standingIn, type Ticket } from './tickets.ts';

const DELIMITERS = [',', ';', '\t'];
const MOST_LINES_ABOVE = 10;
const STATE_COLUMN = /^(status(category)?|state|resolution|done|completed?)$/;

/** A tracker's export. Undefined without a column of titles. */
export function readCsv(given: string): Reading | undefined {
  const lines = given.replace(/^```\w*$/gm, '').split('\n');
  const head = headsIn(lines).find(({ cells }) => cells.some(isTitle));
  if (!head) return undefined;
  const [header = [], ...records] = recordsIn(lines.join('\n'), head.delimiter, head.line);
  const { columns, caveat } = columnsOf(header, records);
  // Jira repeats a heading for each value.
  const rows = records.map((record) =>
    fieldsOf(columns.map((column, at) => [column, [record[at]?.trim() ?? ''].filter(Boolean)])),
  );
  const keys = new Map(rows.map((row) => [row('issue id')[0], row('issue key')[0]]));
  const tickets = inPlannedOrder(rows).map((row) => ticketOf(row, keys));
  // In another language, the column of states may be there under a name that Kelix does not know.
  if (caveat && header.some((heading) => isTitle(heading) && columnOf(heading) !== heading))
    for (const ticket of tickets) if (ticket.status === 'ready') ticket.status = 'proposed';
  return {
    format: "a tracker's CSV",
    prefix: 'row',
    items: linked(tickets.filter(({ title }) => title)),
    skipped: tickets.flatMap(({ title }) => (title ? [] : 'without a title')),
    isByOthers: true,
    caveat,
  };
}

export function refuseCsv(text: string): never {
  const [widest] = headsIn(text.split('\n'))
    .filter(({ cells }) => cells.length > 1)
    .sort((a, b) => a.line - b.line || b.cells.length - a.cells.length);
  const found = widest?.cells ?? text.trim().split('\n', 1);
  throw lacking('column', 'the titles', '"Summary" and the one with the states "Status"', found.filter(Boolean));
}

const isTitle = (heading: string): boolean => /^(summary|title)$/i.test(columnOf(heading).trim());

/** The ways to read a line as headings. A spreadsheet may have a title or a `sep=` line above them. */
const headsIn = (lines: string[]) =>
  lines.slice(0, MOST_LINES_ABOVE).flatMap((text, at) =>
    DELIMITERS.filter((delimiter) => text.includes(delimiter)).map((delimiter) => ({
      line: at + 1,
      delimiter,
      cells: text
        .split(delimiter)
        .map((cell) => cell.replaceAll('"', '').trim())
        .filter(Boolean),
    })),
  );

/** A column of states under an unknown name gives itself away by a word such as Done. */
function columnsOf(header: string[], records: string[][]): { columns: string[]; caveat?: string } {
  const columns = header.map(columnOf);
  if (columns.some((column) => /^(status|state)$/.test(plainKey(column)))) return { columns };
  const saysDone = (value = '') => value.trim().split(' ').length < 3 && isDone(value);
  const at = columns.findIndex(
    (column, at) =>
      !/^(summary|title|description)$/.test(plainKey(column)) &&
      !STATE_COLUMN.test(plainKey(column)) &&
      records.some((record) => saysDone(record[at])),
  );
  if (at >= 0) return { columns: columns.with(at, 'status') };
  if (columns.some((column) => STATE_COLUMN.test(plainKey(column)))) return { columns };
  const found = quotedKeys(header);
  return { columns, caveat: `None of the columns ${found} says what is finished. If one does, name it "Status".` };
}

/** Jira exports the newest first. Its rank is the order on the board. */
function inPlannedOrder(rows: Fields[]): Fields[] {
  const rank = (row: Fields) => row('rank')[0] ?? '';
  const key = (row: Fields) => row('issue key')[0] ?? '';
  const { compare } = new Intl.Collator('en', { numeric: true });
  const byRank = (a: Fields, b: Fields) => Number(rank(a) > rank(b)) - Number(rank(a) < rank(b));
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

function ticketOf(row: Fields, keys: Map<string | undefined, string | undefined>): Ticket {
  const [name = ''] = row('issue key', 'key', 'id');
  const isKey = /\p{L}/u.test(name);
  const standing = standingIn(row);
  return {
    name,
    // A key is the same in every export, whatever that file is called.
    ...(isKey ? { id: name, reference: name, source: 'a CSV export' } : {}),
    title: row('summary', 'title')[0] ?? '',
    details: [...row('description'), ...labelled('Acceptance criteria', row('acceptance criteria'))],
    ...standing,
    ...(row('completed', 'resolution').some(isSet) ? { status: 'done' } : {}),
    parent: standing.parent && (keys.get(standing.parent) ?? standing.parent),
  };
}
