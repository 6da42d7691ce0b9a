import { indentOf, type Scan, scanMarkdown } from '../../backlog/markdown.ts';
import { KelixError } from '../../util/errors.ts';

/** One checkbox of a Markdown file, with the lines that belong to it. */
export interface Box {
  text: string;
  depth: number;
  done: boolean;
  /** What stands in the box. */
  mark: string;
  /** How many of its lines follow its own with no gap, and start no list or code. */
  wrapped: number;
  /** Marked with a star, as Kiro does. */
  optional: boolean;
  /** The headings above it, outermost first. */
  headings: string[];
  lines: string[];
}

const CHECKBOX =
  /^(?:(?:[-*+•–—·]|\d{1,9}[.)])\s*)?\[(\s{0,3}[xX✓✔~/>!?-]?\s{0,3})\](?![(:])(\\?\*(?=[\s\d]))?\s*(.*)$/;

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
  return collectBoxes(lines, visible);
}

function collectBoxes(lines: string[], visible: Scan['visible']): Box[] {
  const boxes: Box[] = [];
  let headings: string[] = [];
  let open: Box | undefined;
  for (const line of readLines(lines, visible)) {
    const [, level, heading = ''] = matchOutsideCode(/^(#{1,6})\s+(.*)/, line);
    const box = readBox(line, headings);
    if (level) {
      headings = [...headings.slice(0, level.length - 1), heading];
      open = undefined;
    } else if (box?.text) {
      boxes.push(box);
      open = box;
    } else if (!box && open && belongsTo(open, line)) addLine(open, line);
    else open = undefined;
  }
  return boxes;
}

/** A line that is not blank. */
interface Line {
  content: string;
  depth: number;
  isCode: boolean;
  afterBlank: boolean;
}

function readLines(lines: string[], visible: Scan['visible']): Line[] {
  const contents = lines.map((raw, index) => (visible[index] ?? raw).trim());
  return lines
    .map((raw, index) => ({
      content: contents[index] ?? '',
      depth: indentOf(raw),
      isCode: visible[index] === undefined,
      afterBlank: contents[index - 1] === '',
    }))
    .filter(({ content }) => content);
}

function readBox(line: Line, headings: string[]): Box | undefined {
  const [, mark, star, text = ''] = matchOutsideCode(CHECKBOX, line);
  if (mark === undefined) return undefined;
  return {
    text,
    depth: line.depth,
    done: /[x✓✔]/i.test(mark),
    optional: star !== undefined,
    headings,
    lines: [],
    mark: mark.trim(),
    wrapped: 0,
  };
}

const matchOutsideCode = (pattern: RegExp, { content, isCode }: Line): string[] =>
  (!isCode && pattern.exec(content)) || [];

function addLine(box: Box, line: Line): void {
  if (box.wrapped === box.lines.length && isRunOn(line)) box.wrapped++;
  box.lines.push(line.content);
}

const isRunOn = ({ content, isCode, afterBlank }: Line): boolean =>
  !isCode && !afterBlank && !/^([-*+>|]|\d+[.)]\s|[\w ]{1,20}:\s)/.test(content);

function belongsTo(box: Box, line: Line): boolean {
  const { content, depth, afterBlank } = line;
  const namesRequirements = /^([-*+]\s+)?[_*]+Requirements:/i.test(content);
  const continuesNumberedTask = !afterBlank && /^\d+(\.\d+)*\.?\s/.test(box.text);
  return depth > box.depth || namesRequirements || continuesNumberedTask || (isRunOn(line) && /^\p{Ll}/u.test(content));
}

export const asCriterion = ({ text, lines, done }: Box): string[] => [`- ${text}${done ? ' (done)' : ''}`, ...lines];

/** A title without the emphasis around it. */
export const bare = (text: string): string => text.trim().replace(/^(\*\*|__)((?:(?!\1).)+)\1$/, '$2');

/** The outermost boxes, each with those below it. */
export function nested(boxes: Box[]): { box: Box; below: Box[] }[] {
  const tops: { box: Box; below: Box[] }[] = [];
  for (const box of boxes) {
    const top = tops.at(-1);
    if (top?.box.headings === box.headings && box.depth >= top.box.depth + 2) top.below.push(box);
    else tops.push({ box, below: [] });
  }
  return tops;
}

export const titleOf = (text: string): string => bare(text.replace(/^\d+[.)]\s+/, ''));

/** The titles that these boxes had when every file was read as a checklist, line by line. */
export const formerTitles = (boxes: Box[]): string[] => nested(boxes).map(({ box }) => titleOf(box.text));
