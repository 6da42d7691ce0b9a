interface Fence {
  mark: string;
  /** How many quotes it lies in. It ends with them. */
  depth: number;
  column: number;
}

const LEAD = /^(?:[ >]|(?:[-*+]|\d{1,9}[.)]) )*/;
const OPENING = /^(?:`{3,}(?=[^`]*$)|~{3,})/;
const INDENTED = /^ {4}/;

/** An answer without its code blocks, where a marker line is only an example. An unclosed fence runs to the end. */
export function outsideCode(answer: string): string {
  let fence: Fence | undefined;
  const isProse = (line: string) => {
    const lead = LEAD.exec(line)?.[0] ?? '';
    const [rest, depth] = [line.slice(lead.length), lead.split('>').length - 1];
    if (fence && depth >= fence.depth) {
      if (depth === fence.depth && closes(fence, lead, rest)) fence = undefined;
      return false;
    }
    // Compilers underline with indented tildes.
    const mark = /^ {4,}~/.test(line) ? undefined : OPENING.exec(rest)?.[0];
    fence = mark ? { mark, depth, column: lead.length } : undefined;
    return !fence && !INDENTED.test(line);
  };
  return answer
    .split(/\r\n?|[\n\u2028\u2029]/)
    .filter((line) => isProse(line.replaceAll('\t', '    ')))
    .join('\n');
}

const closes = ({ mark, column }: Fence, lead: string, rest: string): boolean =>
  /^[ >]*$/.test(lead) && lead.length <= Math.max(3, column) && rest.startsWith(mark) && /^(`+|~+) *$/.test(rest);
