import fc from 'fast-check';
import { micromark } from 'micromark';
import { gfm, gfmHtml } from 'micromark-extension-gfm';
import { expect, test } from 'vitest';
import { inert } from '../../src/report/markdown/syntax.ts';
import { ACTIVE_LINES, activeLine, tagsIn, textOf, withoutTicks } from '../support/markup.ts';
import { project } from '../support/project.ts';

const render = (text) =>
  micromark(text, { allowDangerousHtml: true, extensions: [gfm()], htmlExtensions: [gfmHtml()] });

// What GitHub looks for in the rendered text, outside code.
const REFERENCE = /[#@]\w|GH-\d|:\/\/|www\.|\b[\da-f]{7,40}\b|:\w+:|\S\$/;
const proseOf = (html) => textOf(html.replace(/<code>.*?<\/code>/g, ' '));

test.each([
  ['a quote', (text) => `> a\n> ${text}`, (text) => `a\n${text}`, ['blockquote', 'p']],
  ['a list', (text) => `- ${text}`, (text) => text, ['li', 'ul']],
  ['a heading', (text) => `## ${text}`, (text) => text, ['h2']],
  ['a table', (text) => `| ${text} |\n| --- |`, (text) => text, ['table', 'th', 'thead', 'tr']],
])('any text stays that text in %s', (_, place, shown, tags) => {
  fc.assert(
    fc.property(activeLine, (line) => {
      const html = render(place(inert(line)));
      expect([textOf(html), tagsIn(html).filter((tag) => tag !== 'code')]).toEqual([shown(withoutTicks(line)), tags]);
      expect(proseOf(html)).not.toMatch(REFERENCE);
    }),
    { seed: 24, numRuns: 300, examples: ACTIVE_LINES.map((line) => [line]) },
  );
});

test("an agent's words are text in a pull request's body, and plain words stay plain", async () => {
  const plain = 'It renames my_file.ts (twice): that costs $0.25, and works!';
  const p = project({ agent: 'solve; cat "$SPY/said"' });
  p.write(`${p.spy}/said`, ['RATIONALE: see https://example.invalid/#1', ...ACTIVE_LINES, plain].join('\n'));
  await p.expect(0, 'run');
  const { stdout: body } = await p.kelix('report', '--markdown');
  const [quote] = /<blockquote>.*<\/blockquote>/s.exec(render(body));
  expect([textOf(quote), tagsIn(quote)]).toEqual([
    [...ACTIVE_LINES.map(withoutTicks), plain].join('\n'),
    ['blockquote', 'code', 'p'],
  ]);
  expect(proseOf(quote)).not.toMatch(REFERENCE);
  expect(body).toContain(`> ${plain}\n`);
  expect(p.read(p.runFile('retrospective.md'))).toContain('see https://example.invalid/#1');
});
