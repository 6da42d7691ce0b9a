import { fenceFor, oneLine, plain } from '../../util/text.ts';

/** Text that Markdown shows as it is: no markup, no link, no mention, no table cell break. */
export const literal = (text: string, max = 500): string =>
  oneLine(text, max)
    .replace(/[\\`*[\]|~]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|^[#>+-]/g, '\\$&')
    .replace(/&(?=#?\w+;)/g, '&amp;')
    .replaceAll('<', '&lt;')
    .replace(/([@#])(?=\w)/g, '$1&#8203;');

export function codeBlock(text: string): string {
  const fence = fenceFor(text);
  return `${fence}\n${plain(text).trimEnd()}\n${fence}`;
}

export const table = (header: string[], rows: string[][]): string =>
  [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

/** Leaves out a section that has nothing to say. */
export const part = (title: string, blocks: string[], separator = '\n'): string[] =>
  blocks.length ? [`## ${title}`, blocks.join(separator)] : [];
