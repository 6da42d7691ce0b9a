import fc from 'fast-check';

/** Lines that a forge would make something of. */
export const ACTIVE_LINES = [
  'See https://example.invalid/a_b, www.example.invalid and me@example.invalid.',
  '===',
  'Closes #1, fixes GH-1, !1 and owner/repo#1, for @owner.',
  '1. owner/repo@a5c3785ed8d6a35868bc169f07e40e889087fd2e and a5c3785',
  '2) :tada: $x^2$ $$y$$ \\(z\\) costs $5 or $6',
  ': [!NOTE] [[wiki]] [a](b) ![c](d) [^1] <b>e</b> &amp; {#id}',
  '- [ ] **f** _g_ ~~h~~ `@owner` | i |',
  '---',
];

const PIECES = [
  ...'\\`*_[](){}<>|~#!@$&:;=+-./ 1a',
  ...'https:// www. example.invalid mailto: GH- owner/repo owner a5c3785 :tada: &amp; &#64; ``` `a` `#1` 1. === $5'.split(
    ' ',
  ),
  ' ',
];
export const activeLine = fc
  .array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 12, size: 'max' })
  .map((pieces) => pieces.join('').replace(/ +/g, ' ').trim())
  .filter(Boolean);

/** What a line looks like once its code spans are rendered. */
export const withoutTicks = (line) => line.replace(/(?<=^| )`(?! )([^`|]+)(?<! )`(?=[.,:;]?( |$))/g, '$1');

export const tagsIn = (html) => [...new Set(html.match(/(?<=<)\w+/g))].sort();

const ENTITIES = { lt: '<', gt: '>', amp: '&', quot: '"', '#34': '"', '#39': "'" };
export const textOf = (html) =>
  html
    .replace(/<[^>]*>/g, '')
    .replace(/&(#?\w+);/g, (whole, name) => ENTITIES[name] ?? whole)
    .trim();
