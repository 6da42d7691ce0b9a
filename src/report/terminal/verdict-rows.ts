import { gist } from '../../util/excerpt.ts';
import { indent, oneLine, shellQuote } from '../../util/text.ts';
import type { Reading } from '../reading.ts';
import { describeVerdicts, type Judged, toRead } from '../verdicts.ts';
import { type Row, row } from './row.ts';

export const verdictRows = (work: Judged[]): Row[] =>
  work.length ? [row(toRead(work).length ? 'warn' : 'ok', describeVerdicts(work))] : [];

export function readingRow({ name, id, reasons, next }: Reading): Row {
  const lines = reasons.flatMap(({ text, output, test }) => [
    `  - ${oneLine(text, 1000)}`,
    output && indent(gist(output, 5), '    | '),
    test && id && `    \`kelix log ${shellQuote(id)}\` shows the test.`,
  ]);
  return row('warn', [oneLine(name), ...lines, next && `  → ${next}`].filter(Boolean).join('\n'));
}
