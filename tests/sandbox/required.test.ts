import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { eventually, KELIX, project } from '../support/project.ts';

/** A project that sets nothing, on a machine that has apt-get and no bubblewrap. */
function withoutBubblewrap(options) {
  const p = project({ ...options, env: { KELIX_SANDBOX: '' } });
  p.install('apt-get', '');
  const link = (file, name) =>
    fs.existsSync(`${p.scratch}/bin/${name}`) || fs.symlinkSync(file, `${p.scratch}/bin/${name}`);
  link(process.execPath, 'node');
  for (const name of fs.readdirSync('/usr/bin'))
    if (name !== 'bwrap' && fs.existsSync(`/usr/bin/${name}`)) link(`/usr/bin/${name}`, name);
  p.env.PATH = `${p.scratch}/bin`;
  return p;
}

const REMEDY = /\$ (sudo )?apt-get install bubblewrap\n.*sandbox = "off"/s;

describe.runIf(process.platform === 'linux')('without bubblewrap', () => {
  test('no night starts, and run, doctor and init give the remedy', async () => {
    const p = withoutBubblewrap();
    expect(await p.expect(2, 'run')).toMatch(REMEDY);
    expect(await p.expect(1, 'doctor')).toMatch(REMEDY);
    expect(await p.expect(0, 'init')).toMatch(REMEDY);
    expect([p.calls(), p.branches(), p.read('.kelix/kelix.toml')]).toEqual([[], [], p.toml]);
  });

  test('an owner who wrote auto keeps it, and the report says what that meant', async () => {
    const p = withoutBubblewrap({ config: '[security]\nsandbox = "auto"' });
    expect(await p.expect(0, 'run')).toMatch(/No sandbox.*not installed/);
    expect(p.read(p.runFile('retrospective.md'))).toContain('No sandbox');
  });

  test('a narrow terminal breaks no command of the remedy', () => {
    const p = withoutBubblewrap();
    p.install('bwrap', 'exit 1');
    const command = `stty cols 50; container=podman node ${KELIX} run`;
    const { stdout } = spawnSync('script', ['-qec', command, '/dev/null'], { cwd: p.root, env: p.env });
    expect(String(stdout)).toMatch(/\$ docker run .*systempaths=unconfined/);
  });

  test('the demo runs', { tags: 'long' }, async () => {
    expect(await withoutBubblewrap().expect(0, 'demo')).toContain('completed');
  });

  test.each([
    ['has no such table', '', '\x1b[B\r', 0],
    ['has the table', '[security] # mine\r\npass_env = ["A"]', '\x1b[B\r', 0],
    ['has a dotted key', undefined, '\x1b[B\r', 0, 'security.pass_env = ["A"]\n'],
    ['says required', '[security]\nsandbox = "required"', '\x1b[B\r', 0],
    ['is to stay', '', '\r', 2],
  ])(
    'on a terminal init offers to go without, for a config that %s',
    { tags: 'long' },
    async (_, config, keys, code, first = '') => {
      const p = withoutBubblewrap({ config });
      p.write('.kelix/kelix.toml', first + p.toml);
      const command = `stty cols 50 rows 40; node ${KELIX} init`;
      const terminal = spawn('script', ['-qec', command, '/dev/null'], { cwd: p.root, env: p.env });
      let out = '';
      terminal.stdout.on('data', (data) => {
        out += data;
      });
      await eventually(() => out.includes('Go without a sandbox?'));
      terminal.stdin.write(keys);
      expect(await once(terminal, 'exit')).toEqual([0, null]);
      await p.expect(code, 'run');
    },
  );
});
