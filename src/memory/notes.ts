import { scanMarkdown } from '../backlog/markdown.ts';
import { clip } from '../util/text.ts';
import type { Item } from './search-index.ts';

const LONGEST = 1200;

/** A Markdown file as its single bullets and paragraphs, in order. Each is also found by its heading. */
export function notesIn(markdown: string, file: string): Item[] {
  const lines = markdown.split('\n');
  const { visible } = scanMarkdown(lines);
  const notes: { lines: string[]; heading: string; line: number }[] = [];
  let [heading, open] = ['', false];
  for (const [index, raw] of lines.entries()) {
    const line = visible[index];
    const title = line === undefined ? null : /^(#{1,6})\s+(.*)/.exec(line);
    if (title) heading = title[1] === '#' ? '' : (title[2] ?? '');
    if (title || line?.trim() === '') open = false;
    else if (
      notes.length &&
      (line === undefined || /^\s{2}|^\t/.test(line) || (open && !/^ ?([-*+•|]|\d+[.)])\s/.test(line)))
    )
      notes.at(-1)?.lines.push(line ?? raw);
    else {
      notes.push({ lines: [line ?? raw], heading, line: index + 1 });
      open = true;
    }
  }
  return notes.flatMap(({ lines: own, heading: topic, line }) =>
    pieces(own).map((text) => ({
      text: topic ? `${text.replace(/^(\s*[-*+]\s+)?/, (bullet) => `${bullet}(${clip(topic, 60)}) `)}` : text,
      source: `${file}:${line}`,
    })),
  );
}

/** A long note is cut between lines, so that its end can be found too. */
function pieces(lines: string[]): string[] {
  const all = [''];
  for (const line of lines) {
    const last = all.pop() ?? '';
    all.push(...(last && last.length + line.length > LONGEST ? [last, line] : [last ? `${last}\n${line}` : line]));
  }
  return all.map((text) => clip(text, 2 * LONGEST));
}
