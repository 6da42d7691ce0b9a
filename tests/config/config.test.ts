import fc from 'fast-check';
import { expect, test } from 'vitest';
import { configSchema } from '../../src/config/schema.ts';
import { parseToml } from '../../src/config/toml.ts';
import { KelixError } from '../../src/util/errors.ts';

const load = (text) => parseToml(text, 'kelix.toml', configSchema);

test.each([
  ['[agent]\n\n[verfy]\ncommands = []', 'kelix.toml:3: unknown table [verfy]. Did you mean [verify]?'],
  [
    '[loop]\n# note\nmax_iteration = 3',
    'kelix.toml:3: unknown key max_iteration in [loop]. Did you mean max_iterations?',
  ],
  ['max_iterations = 3', 'It belongs under [loop]'],
  ['[verify]\ncommands = "npm test"', 'kelix.toml:2: verify.commands must be a list, such as ["npm test"]'],
  ['[agent]\nadapter = “claude”', 'curly quotes'],
  ['loop.max_attempts = 0', 'kelix.toml:1: loop.max_attempts must be at least 1'],
  ['[loop]\nplan_file = "../x.md"', 'inside the repository'],
])('names the place and the fix: %j', (text, message) => expect(() => load(text)).toThrow(message));

test('a BOM, CRLF and a whole-number share are fine', () => {
  expect(load('\uFEFF[memory]\r\ncontext_share = 1\r\n').memory.context_share).toBe(1);
});

test('any text loads or gets a message with a line', () => {
  const pieces = fc.constantFrom(
    '[agent]',
    '[x]',
    '[[loop]]',
    '\n',
    'adapter',
    ' = ',
    '"cmd"',
    '3',
    '[',
    ']',
    '{',
    '.',
    '__proto__',
    '#',
  );
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 10 }), (parts) => {
      try {
        expect(load(parts.join('')).loop.max_iterations).toBe(25);
      } catch (error) {
        expect(error).toBeInstanceOf(KelixError);
        expect(error.message).toMatch(/^kelix\.toml:\d+: /);
      }
    }),
    { seed: 3, numRuns: 500 },
  );
});
