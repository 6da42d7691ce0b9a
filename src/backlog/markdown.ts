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
  let fence: { mark: string; line: number } | undefined;
  let comment: number | undefined;
  const visible = lines.map((raw, line) => {
    let text = raw.trimEnd();
    if (fence) {
      const mark = text.trimStart();
      if (mark.startsWith(fence.mark) && /^(`+|~+)$/.test(mark)) fence = undefined;
      return undefined;
    }
    if (comment !== undefined) {
      const end = text.indexOf('-->');
      if (end < 0) return '';
      comment = undefined;
      text = text.slice(end + 3);
    }
    const mark = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(text)?.[1];
    if (mark) {
      fence = { mark, line };
      return undefined;
    }
    if (!text.includes('<!--')) return text;
    text = withoutComments(text);
    // As in Markdown, only a comment that starts its line runs on past it.
    if (!text.trimStart().startsWith('<!--')) return text.trimEnd();
    comment = line;
    return '';
  });
  if (fence) return { visible, unclosed: { what: 'code fence', line: fence.line } };
  return comment === undefined ? { visible } : { visible, unclosed: { what: 'comment', line: comment } };
}

const withoutComments = (line: string): string =>
  line.includes('-->')
    ? line.replace(/`[^`]*`|<!--.{0,2000}?-->/g, (match) => (match.startsWith('`') ? match : ''))
    : line;
