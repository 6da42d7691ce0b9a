/** Splits after each line end, of whichever kind, and keeps it. */
export const splitLines = (text: string): string[] => text.match(/[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+/g) ?? [];

export function indentOf(line: string): number {
  let width = 0;
  for (const character of line) {
    if (character === '\t') width += 4;
    else if (character === ' ' || character === '\u00a0' || character === '\u3000') width += 1;
    else if (character !== '\uFEFF') break;
  }
  return width;
}

export interface Scan {
  /** For each line, what is outside comments; undefined inside a code fence. */
  visible: (string | undefined)[];
  /** A fence or comment that runs to the end of the file. */
  unclosed?: { what: 'code fence' | 'comment'; line: number };
}

/** Finds what of a Markdown file is not an example or a comment. */
export function scanMarkdown(lines: string[]): Scan {
  const visible: Scan['visible'] = [];
  let open: Block | undefined;
  for (const [line, raw] of lines.entries()) {
    const scanned = open ? continueBlock(open, raw.trimEnd(), line) : scanLine(raw.trimEnd(), line);
    visible.push(scanned.text);
    open = scanned.open;
  }
  return open ? { visible, unclosed: { what: open.what, line: open.line } } : { visible };
}

type Block = { what: 'code fence'; line: number; mark: string } | { what: 'comment'; line: number };

interface ScannedLine {
  text: string | undefined;
  /** The block that the next line starts in. */
  open?: Block;
}

function continueBlock(open: Block, text: string, line: number): ScannedLine {
  if (open.what === 'comment') {
    const end = text.indexOf('-->');
    return end < 0 ? { text: '', open } : scanLine(text.slice(end + 3), line);
  }
  const mark = text.trimStart();
  const isClosed = mark.startsWith(open.mark) && /^(`+|~+)$/.test(mark);
  return { text: undefined, open: isClosed ? undefined : open };
}

function scanLine(text: string, line: number): ScannedLine {
  const mark = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(text)?.[1];
  if (mark) return { text: undefined, open: { what: 'code fence', line, mark } };
  if (!text.includes('<!--')) return { text };
  const rest = withoutComments(text);
  // As in Markdown, only a comment that starts its line continues on the next.
  if (rest.trimStart().startsWith('<!--')) return { text: '', open: { what: 'comment', line } };
  return { text: rest.trimEnd() };
}

const withoutComments = (line: string): string =>
  line.includes('-->')
    ? line.replace(/`[^`]*`|<!--.{0,2000}?-->/g, (match) => (match.startsWith('`') ? match : ''))
    : line;
