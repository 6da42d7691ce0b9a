import { fenceFor, oneLine, plain } from '../../util/text.ts';

/** Text without markup or a table cell break, for a file that is also read as it is. */
export const literal = (text: string, max = 500): string => escapeStart(aroundCode(oneLine(text, max), escapeInline));

/** The same for a forge, which finds links, references and more in escaped text too, but not in code. */
export const inert = (text: string, max = 500): string =>
  escapeStart(
    aroundCode(oneLine(text, max), (prose) =>
      // A code span can hold neither a backtick nor, in a table, a bar.
      prose.replace(/[^ `|]+|[`|]/g, (word) => (ACTIVE.test(word) ? `\`${word}\`` : escapeWord(word))),
    ),
  );

/** A code span that stands apart from its neighbours is no markup that a forge would act on, and stays. */
const CODE_SPAN = /(?<=^| )(`[^`| ](?:[^`|]*[^`| ])?`)(?=[.,:;]?(?: |$))/g;

const aroundCode = (text: string, change: (prose: string) => string): string =>
  text
    .split(CODE_SPAN)
    .map((piece, at) => (at % 2 ? piece : change(piece)))
    .join('');

const ACTIVE = new RegExp(
  [
    String.raw`:/|www\.|@|mailto:|xmpp:`, // Addresses and mentions
    String.raw`#|!\d|[a-z]-\d`, // Issues, also as GH-7 or in another tracker
    String.raw`(?<![a-z\d])[a-f\d]{7,}(?![a-z\d])`, // Commits
    String.raw`:[\w+-]+:`, // Emoji
    String.raw`.\$|\$(?!\d)|\\`, // Mathematics, but not a price
    String.raw`[[\]{]`, // Gitea's wiki links, mathematics and attributes
  ].join('|'),
  'i',
);

// An escaped backtick beside a code span would lengthen its mark.
const escapeWord = (word: string): string => (word === '`' ? '&#96;' : escapeInline(word));

const escapeInline = (text: string): string =>
  text
    .replace(/[\\`*[\]|~]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])/g, '\\$&')
    .replace(/&(?=#?\w+;)/g, '&amp;')
    .replaceAll('<', '&lt;');

/** What would begin a heading, a quote, a list or a definition, or underline the line before. */
const escapeStart = (text: string): string => text.replace(/^[#>+=:-]|(?<=^\d+)[.)](?= |$)/, '\\$&');

export function codeBlock(text: string): string {
  const fence = fenceFor(text);
  return `${fence}\n${plain(text).trimEnd()}\n${fence}`;
}

export const table = (header: string[], rows: string[][]): string =>
  [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

/** Leaves out a section that has nothing to say. */
export const part = (title: string, blocks: string[], separator = '\n'): string[] =>
  blocks.length ? [`## ${title}`, blocks.join(separator)] : [];
