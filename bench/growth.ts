import assert from 'node:assert';
import { parseBacklog } from '../src/backlog/parse.ts';
import { reasonToDeny } from '../src/policy/policy.ts';
import { createStreamScrubber, findSecrets, scrub } from '../src/secrets/secrets.ts';
import { readJson } from '../src/sources/formats/json.ts';
import { fenceFor } from '../src/util/text.ts';
import { ms, row } from './fixture.ts';

const policy = { denyExtra: ['terraform destroy'], allowOnly: [], readable: [] };
const BEGIN = '-----BEGIN PRIVATE KEY-----';

/** Each with the texts that are hardest for it. A text is its first part, then its second repeated. */
const READERS: [string, (text: string) => unknown, [string, string][]][] = [
  [
    'The secret scrubber',
    (text) => [scrub(text), findSecrets(text), createStreamScrubber()(text)],
    [
      ['', BEGIN],
      ['-----BEGIN ', 'PRIVATE KEY '],
      [`${BEGIN}-----END `, 'PRIVATE KEY '],
      [BEGIN, '\\'],
      [BEGIN, ' '],
      [BEGIN, '",'],
      ['', 'hooks.slack.com/services/T'],
      ['', 'sk-proj-'],
      ['', 'Bearer '],
    ],
  ],
  [
    'The search for backticks',
    (text) => [fenceFor(text), parseBacklog(text)],
    [
      ['', '`'],
      ['', '` '],
      ['```', '`a'],
      ['', '<!-- `'],
      ['-->', '<!--'],
      ['- [ ] a\n  details: b\n', '    ```verbatim\n'],
    ],
  ],
  [
    'The refusal of deeply nested JSON',
    (text) => assert.throws(() => readJson(text + ']'.repeat(text.length)), /nested/),
    [['', '[']],
  ],
  [
    'The command policy',
    (text) => reasonToDeny(text, policy),
    [
      'a ',
      'a; ',
      'a | ',
      '$(',
      '`',
      '"',
      '(',
      '{ ',
      'env ',
      'eval ',
      'sudo ',
      'cd a; ',
      '../',
      '*/',
      'a=',
      '<<A\n',
      '${',
    ].flatMap((part): [string, string][] => [
      [`{ ${'a; '.repeat(99)}} | { `, part],
      ['', part],
      ['rm -rf ', part],
    ]),
  ],
];

export function growth(): void {
  for (const [name, read, texts] of READERS) {
    const slowest = (size: number) =>
      Math.max(
        ...texts.map(([first, part]) => {
          const text = first + part.repeat(size / part.length);
          const began = performance.now();
          read(text);
          return performance.now() - began;
        }),
      );
    row(`${name}, at worst on 10 kB and on 100 kB`, `${ms(slowest(10_000))} and ${ms(slowest(100_000))}`);
  }
}
