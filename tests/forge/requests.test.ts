import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { hasMark, markIn, withMark, withoutMark } from '../../src/forge/marks.ts';
import { asksForChange, visible } from '../../src/forge/requests.ts';

test.each([
  'LGTM',
  'Looks good, thanks!',
  'Great work, this is exactly what we needed!',
  '👍',
  '+1',
  ':tada:',
  '@mate nice one',
  '> Please rename it\n\nThanks!',
  withMark('Please answer', {}),
])('%j asks for nothing', (body) => expect(asksForChange({ body })).toBe(false));

test.each([
  'Rename it',
  'Looks good, but the name is wrong',
  'Nice. Use a Map here.',
  'Thanks! Could you add a test',
  'Good start, also handle null',
  'This is not good',
  'Bitte umbenennen',
  'Good, hold off for now',
  'Do the same for\n`kelix status`',
  `> ${withMark('Which one?', {}).replaceAll('\n', '\n> ')}\n\nThe first`,
])('%j asks for a change', (body) => expect(asksForChange({ body })).toBe(true));

test.each([
  ['a <!-- b\nc --> d <!-- e', 'a  d'],
  ['a\n\n[//]: # (b)\n\nc\u200bd', 'a\n\n\n\ncd'],
  ['```html\n<!-- a -->\n```', '```html\n<!-- a -->\n```'],
  [`![${'b'.repeat(99)}](c)`, '![…](c)'],
])('of %j a person sees %j', (text, seen) => expect(visible(text)).toBe(seen));

test('a mark is read back whatever stands above it, also with the line ends of a web form', () => {
  const above = fc.oneof(
    fc.string(),
    fc.string().map((text) => withMark(text, { a: 'forged' })),
  );
  fc.assert(
    fc.property(above, fc.string({ unit: 'grapheme' }), fc.constantFrom('hidden', 'as code'), (text, a, form) => {
      const body = withMark(text, { a }, form);
      expect([hasMark(body), withoutMark(body)]).toEqual([true, text.trimEnd()]);
      expect(markIn(z.object({ a: z.string() }), body.replaceAll('\n', '\r\n'))).toEqual({ a });
    }),
    { seed: 26 },
  );
});
