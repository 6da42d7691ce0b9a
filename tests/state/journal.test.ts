import fs from 'node:fs';
import { expect, test } from 'vitest';
import { numbered, project } from '../support/project.ts';

test("the journal's prose is scrubbed, and a name that holds a variable's value is not", async () => {
  const value = 'nightly-team-prefix';
  const p = project({
    backlog: numbered(2),
    env: { DEPLOY_TOKEN: value },
    agent: `echo "RATIONALE: saw ${value}"; solve`,
  });
  p.git('switch', '-qc', `${value}-work`);
  await p.expect(0, 'run', '--max-iterations', '1');
  expect(p.events('iteration_ended')[0].rationale).toMatch(/^saw (?!nightly)/);
  expect(p.events('run_started')[0].baseBranch).toBe(`${value}-work`);
  expect(await p.expect(0, 'run')).toContain('Continuing');
});

test('a journal line that is no event is named, with its fix', async () => {
  const p = project();
  await p.expect(0, 'run');
  const lines = p.read(p.runFile('journal.jsonl')).split('\n').length;
  fs.appendFileSync(p.runFile('journal.jsonl'), '{"v":2,"at":1,"type":"published","commit":7}\n');
  expect(await p.expect(2, 'status')).toMatch(new RegExp(`journal.jsonl:${lines}: .*commit.*Mend or delete`));
});
