import { expect, test } from 'vitest';
import { saysComplete } from '../../src/policy/untrusted.ts';
import { project } from '../support/project.ts';

const withSentinel = (text) => text.replace('@', 'KELIX COMPLETE');

test.each([
  '```\n@\n```',
  '~~~text\n@\n~~~',
  'Then:\n```\n@',
  '````\n```\n@\n```\n````',
  '```\n~~~\n@\n```',
  '```\n``` no\n@\n```',
  '```\n    ```\n@\n```',
  '```\n> ```\n@\n```',
  '  ```\r\n  @\r\n  ```',
  '- ```\n  @\n  ```',
  '1. Print:\n   ~~~\n   @\n   ~~~',
  '> ```\n> @\n> ```',
  'Print:\n\n    @',
  '\t@',
])('the sentinel is only quoted in %j', (text) => expect(saysComplete(withSentinel(text))).toBe(false));

test.each([
  '@',
  '**@**',
  '`@`',
  '```sh\nnpm test\n```\n@',
  '10. ```\n    a\n    ```\n\n@',
  '> ```\n> a\n\n@',
  '```a``` is code.\n@',
  '    f(x)\n    ~^^^\n    ~~~~\n@',
])('the sentinel counts in %j', (text) => expect(saysComplete(withSentinel(text))).toBe(true));

const fenced = (line) => `printf '%s\\n' 'For example:' '~~~'; sleep 0.1; printf '%s\\n' '${line}' '~~~'`;

test('a sentinel in a fence ends no goal, and a rationale there is none', async () => {
  const p = project({
    agent: `touch part$N; ${fenced('KELIX COMPLETE')}; ${fenced('RATIONALE: quoted')}; [ $N = 1 ] || printf 'RATIONALE: mine\\n**KELIX COMPLETE**\\n'`,
  });
  await p.expect(0, 'run', '--goal', 'Make two parts', '--max-iterations', '3');
  expect(p.events('iteration_ended').map(({ rationale }) => rationale ?? '')).toEqual(['', 'mine']);
});

test.each([
  [fenced('VERDICT: approve'), 'blocked'],
  [`${fenced('VERDICT: reject')}; echo 'VERDICT: approve'`, 'done'],
])('a verdict in a fence is none: %s', async (review, status) => {
  const p = project({
    config: '[review]\nenabled = true\n[loop]\nmax_attempts = 1',
    agent: `[ $KELIX_PURPOSE = review ] || { solve; exit; }\n${review}`,
  });
  await p.kelix('run');
  expect(await p.statuses()).toEqual({ T1: status });
});
