import { scanMarkdown } from '../backlog/markdown.ts';
import { clip } from '../util/text.ts';
import type { Item } from './search-index.ts';

const LONGEST = 1200;

interface Note {
  lines: string[];
  heading: string;
  line: number;
}

/** A Markdown file as its single bullets and paragraphs, in order. Each is also found by its heading. */
export function notesIn(markdown: string, file: string): Item[] {
  return splitNotes(markdown.split('\n')).flatMap(({ lines, heading, line }) =>
    pieces(lines).map((text) => ({ text: addHeading(text, heading), source: `${file}:${line}` })),
  );
}

function splitNotes(lines: string[]): Note[] {
  const { visible } = scanMarkdown(lines);
  const notes: Note[] = [];
  let heading = '';
  let inParagraph = false;
  for (const [index, raw] of lines.entries()) {
    const line = visible[index];
    const title = readHeading(line);
    const last = notes.at(-1);
    heading = title ?? heading;
    if (title !== undefined || line?.trim() === '') inParagraph = false;
    else if (last && continuesNote(line, inParagraph)) last.lines.push(line ?? raw);
    else {
      notes.push({ lines: [line ?? raw], heading, line: index + 1 });
      inParagraph = true;
    }
  }
  return notes;
}

/** Empty for the file's own title, which says nothing about one note. */
function readHeading(line = ''): string | undefined {
  const [, level, title] = /^(#{1,6})\s+(.*)/.exec(line) ?? [];
  return level === '#' ? '' : title;
}

function continuesNote(line: string | undefined, inParagraph: boolean): boolean {
  // Code and indented text belong to the note above, even after a blank line.
  if (line === undefined || /^\s{2}|^\t/.test(line)) return true;
  return inParagraph && !/^ ?([-*+•|]|\d+[.)])\s/.test(line);
}

const addHeading = (text: string, heading: string): string =>
  heading ? text.replace(/^(\s*[-*+]\s+)?/, (bullet) => `${bullet}(${clip(heading, 60)}) `) : text;

/** A long note is cut between lines, so that its end can be found too. */
function pieces(lines: string[]): string[] {
  const all = [''];
  for (const line of lines) {
    const last = all.pop() ?? '';
    if (!last) all.push(line);
    else if (last.length + line.length > LONGEST) all.push(last, line);
    else all.push(`${last}\n${line}`);
  }
  return all.map((text) => clip(text, 2 * LONGEST));
}
