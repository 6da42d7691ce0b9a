import { expect, test } from 'vitest';
import { numbered, project } from '../support/project.ts';

const files = { 'src/app.js': 'module.exports = 1;\n', 'test/app.test.js': "require('../src/app.js');\n" };

test('checks that notice nothing are warned of, and are tried once for a run', async () => {
  const p = project({ files, backlog: numbered(2), checks: ['cat src/app.js >>$SPY/seen'] });
  await p.expect(0, 'run', '--max-iterations', '1');
  await p.expect(0, 'run');
  expect(await p.expect(0, 'status')).toContain('They test nothing of this code');
  expect(p.read(`${p.spy}/seen`).match(/broke/g)).toHaveLength(1);
  expect(p.landed('src/app.js')).toBe('module.exports = 1;');
});

test.each([
  ['node --check src/app.js', /They run none of your tests/],
  ['node test/app.test.js', /pass on a clean checkout\n/],
])('doctor, with the check %s', async (check, said) => {
  expect(await project({ files, checks: [check] }).expect(0, 'doctor')).toMatch(said);
});
