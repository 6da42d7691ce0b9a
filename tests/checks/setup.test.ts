import fs from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { project, todo } from '../support/project.ts';

const RED_THEN_GREEN = 'if [ $N = 1 ]; then echo red; else echo green; fi >colour; solve';

/** An npm project whose install is a stand-in that counts. Its hooks run through the real npm. */
function withInstaller(scripts, options) {
  const manifest = JSON.stringify({ scripts });
  const p = project({ ...options, files: { 'package.json': manifest, 'package-lock.json': '{}', ...options.files } });
  const npm = `${dirname(process.execPath)}/npm`;
  const hook = scripts.prepare ?? 'true';
  p.install(
    'npm',
    `[ $1 = ci ] || exec ${npm} "$@"\ncase $PWD in */gate/*) echo >>$SPY/installs;; esac; mkdir -p node_modules; echo ok >node_modules/dep; ${hook}`,
  );
  return Object.assign(p, { installs: () => p.read(`${p.spy}/installs`).length });
}

test('tracked files that setup rewrote are restored before the checks', async () => {
  const p = project({ config: '[worktree]\nsetup = ["echo green >colour"]', agent: RED_THEN_GREEN });
  expect(await p.expect(0, 'run')).toContain('the colour is red');
  expect([p.calls().length, p.landed('colour')]).toEqual([2, 'green']);
});

test('what any setup command builds is built from each candidate, also inside an environment', async () => {
  const p = project({
    checks: ['grep -qx green .venv/built'],
    config: '[worktree]\nsetup = ["mkdir .venv && cat colo?r >.venv/built"]',
    agent: RED_THEN_GREEN,
  });
  await p.expect(0, 'run');
  expect([p.calls().length, p.landed('colour')]).toEqual([2, 'green']);
});

test('an install is kept, and its hooks run again on a clean tree', async () => {
  const p = withInstaller(
    { prepare: 'mkdir build && cp colour build' },
    { checks: ['grep -qx green build/colour && test -e node_modules/dep'], agent: RED_THEN_GREEN },
  );
  await p.expect(0, 'run');
  expect([p.calls().length, p.landed('colour'), p.installs()]).toEqual([2, 'green', 1]);
});

test('a hook that writes into the dependencies brings a new install, so a deleted source leaves nothing there', async () => {
  const p = withInstaller(
    { prepare: 'cp -r gen node_modules' },
    {
      files: { 'gen/a': '', 'gen/b': '' },
      checks: ['test -e node_modules/gen/a'],
      config: '[loop]\nmax_attempts = 1',
      agent: 'rm gen/a; claim',
    },
  );
  await p.expect(1, 'run');
  expect(p.subjects()).toEqual([]);
});

test('dependencies that a check has changed are installed again', async () => {
  const p = withInstaller({}, { checks: ['grep -qx ok node_modules/dep && echo changed >node_modules/dep'] });
  await p.expect(0, 'run');
  expect(p.installs()).toBe(3);
});

test("what a refused candidate's setup built is thrown away", async () => {
  const p = withInstaller(
    { prepare: 'grep -q green colo?r || touch node_modules/poison' },
    { checks: ['test ! -e node_modules/poison'], agent: `echo '{ }' >package-lock.json; ${RED_THEN_GREEN}` },
  );
  await p.expect(0, 'run');
  expect([p.calls().length, p.landed('colour')]).toEqual([2, 'green']);
});

test('a retry starts from the commit, and with the first check', async () => {
  const p = project({
    checks: ['touch built', 'test -e built && { grep -qx green colour || { echo green >colour; false; }; }'],
    config: '[verify]\nretries = 1',
    agent: RED_THEN_GREEN,
  });
  expect(await p.expect(0, 'run')).not.toContain('flaky');
  expect([p.calls().length, p.landed('colour')]).toEqual([2, 'green']);
});

test("worktree.copy does not write through a candidate's link", async () => {
  const p = project({
    files: { 'conf/readme': '' },
    backlog: `${todo('T1')}  allow: conf\n`,
    config: '[worktree]\nsetup = ["true"]\ncopy = ["conf/.env"]',
    agent: 'cp conf/.env "$SPY/copied"; rm -r conf; ln -s "$SPY/elsewhere" conf; solve',
  });
  p.write('conf/.env', 'A=1\n');
  fs.mkdirSync(`${p.spy}/elsewhere`);
  await p.expect(0, 'run');
  expect([p.read(`${p.spy}/copied`), p.landed('conf')]).toEqual(['A=1\n', `${p.spy}/elsewhere`]);
  expect(fs.readdirSync(`${p.spy}/elsewhere`)).toEqual([]);
});

test("an agent's files land from a folder that setup made, and from a build folder that git tracks", async () => {
  const p = project({
    files: { 'Cargo.toml': '', 'target/notes': '' },
    config: '[worktree]\nsetup = ["mkdir gen; touch gen/made", "true pip install x"]',
    agent: 'touch gen/own target/own; solve',
  });
  expect(await p.expect(0, 'run')).toContain('Setup runs pip in your own Python');
  expect(['gen/made', 'gen/own', 'target/own'].map(p.landed)).toEqual([undefined, '', '']);
});
