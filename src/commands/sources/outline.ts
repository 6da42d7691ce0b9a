import { indentOf, scanMarkdown } from '../../backlog/markdown.ts';
import { KelixError } from '../../util/errors.ts';

/** One checkbox of a Markdown file, with the lines that belong to it. */
export interface Box {
  text: string;
  depth: number;
  done: boolean;
  /** Marked with a star, as Kiro does. */
  optional: boolean;
  /** The headings above it, outermost first. */
  headings: string[];
  lines: string[];
}

const CHECKBOX = /^(?:(?:[-*+•–—·]|\d{1,9}[.)])\s*)?\[(\s{0,3}[xX✓✔~/>-]?\s{0,3})\](?![(:])(\\?\*(?=[\s\d]))?\s*(.*)$/;

/** Leaves out front matter, comments and fenced examples. */
export function boxesIn(markdown: string): Box[] {
  const text = markdown
    .replace(/^\s*(---|\+\+\+)[ \t]*\n(?=[ \t]*[\w"-]+[ \t]*[:=])[\s\S]*?\n\1[ \t]*(\n|$)/, '')
    .replace(/[\u00a0\u202f]/g, ' ')
    .replaceAll('\u200b', '');
  const lines = text.split('\n');
  const { visible, unclosed } = scanMarkdown(lines);
  if (unclosed && lines.slice(unclosed.line + 1).some((line) => CHECKBOX.test(line.trim())))
    throw new KelixError(
      `the ${unclosed.what} on line ${unclosed.line + 1 + markdown.split('\n').length - lines.length} is never closed, and hides the tasks below it. Close it.`,
    );
  const boxes: Box[] = [];
  let headings: string[] = [];
  let open: Box | undefined;
  let afterBlank = false;
  for (const [index, raw] of lines.entries()) {
    const line = visible[index];
    const content = (line ?? raw).trim();
    const [, mark, star, rest = ''] = (line !== undefined && CHECKBOX.exec(content)) || [];
    const [, level, heading = ''] = (line !== undefined && /^(#{1,6})\s+(.*)/.exec(content)) || [];
    if (level) [headings, open] = [[...headings.slice(0, level.length - 1), heading], undefined];
    else if (mark !== undefined) {
      open = rest
        ? {
            text: rest,
            depth: indentOf(raw),
            done: /[x✓✔]/i.test(mark),
            optional: star !== undefined,
            headings,
            lines: [],
          }
        : undefined;
      if (open) boxes.push(open);
    } else if (content && open) {
      const belongs =
        indentOf(raw) > open.depth ||
        /^([-*+]\s+)?[_*]+Requirements:/i.test(content) ||
        (!afterBlank && /^\d+(\.\d+)*\.?\s/.test(open.text));
      if (belongs) open.lines.push(content);
      else open = undefined;
    }
    afterBlank = content === '';
  }
  return boxes;
}

export const asCriterion = ({ text, lines, done }: Box): string[] => [`- ${text}${done ? ' (done)' : ''}`, ...lines];

/** A title without the emphasis around it. */
export const bare = (text: string): string => text.trim().replace(/^(\*\*|__)((?:(?!\1).)+)\1$/, '$2');
