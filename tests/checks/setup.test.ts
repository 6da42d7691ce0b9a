import fs from 'node:fs';
import { expect, test } from 'vitest';
import { project, todo } from '../support/project.ts';

// A changed manifest makes setup run on the candidate. The glob keeps `colour` from counting as a manifest too.
const CHANGE_MANIFEST = 'echo "{ }" >package.json';
const files = { 'package.json': '{}' };

test('tracked files that setup rewrote are restored before the checks', async () => {
  const p = project({
    files,
    config: '[worktree]\nsetup = ["echo green | tee colo?r"]',
    agent: `${CHANGE_MANIFEST}; if [ $N = 1 ]; then echo red; else echo green; fi >colour; solve`,
  });
  expect(await p.expect(0, 'run')).toContain('the colour is red');
  expect([p.calls().length, p.landed('colour')]).toEqual([2, 'green']);
});

test("what a refused candidate's setup built is thrown away", async () => {
  const p = project({
    files,
    checks: ['grep -qx green cache/built'],
    config: '[worktree]\nsetup = ["mkdir -p cache; cat colo?r >cache/built"]',
    agent: `${CHANGE_MANIFEST}; if [ $N = 1 ]; then echo red; else echo green; fi >colour; solve`,
  });
  await p.expect(0, 'run');
  expect([p.calls().length, p.landed('colour')]).toEqual([2, 'green']);
});

test("worktree.copy does not write through a candidate's link", async () => {
  const p = project({
    files: { ...files, 'conf/readme': '' },
    backlog: `${todo('T1')}  allow: conf\n`,
    config: '[worktree]\nsetup = ["true"]\ncopy = ["conf/.env"]',
    agent: `${CHANGE_MANIFEST}; cp conf/.env "$SPY/copied"; rm -r conf; ln -s "$SPY/elsewhere" conf; solve`,
  });
  p.write('conf/.env', 'A=1\n');
  fs.mkdirSync(`${p.spy}/elsewhere`);
  await p.expect(0, 'run');
  expect([p.read(`${p.spy}/copied`), p.landed('conf')]).toEqual(['A=1\n', `${p.spy}/elsewhere`]);
  expect(fs.readdirSync(`${p.spy}/elsewhere`)).toEqual([]);
});
