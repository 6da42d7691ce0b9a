import { expect, test } from 'vitest';
import { natsServer } from '../support/cluster.ts';
import { project } from '../support/project.ts';

const FAILING = 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1';

test.each([
  [
    'AppArmor',
    'kernel/apparmor_restrict_unprivileged_userns',
    1,
    {},
    /\$ printf .*\/bin\/bwrap flags=\(unconfined\) \{ userns, \}.*\n.*apparmor_parser -r/,
  ],
  ['the kernel', 'user/max_user_namespaces', 0, {}, /\$ echo user.max_user_namespaces=15000 \|/],
  ['a container', 'user/max_user_namespaces', 1, { container: 'podman' }, /\$ docker run --security-opt/],
])('where %s is in the way, the refusal has its remedy', async (_, setting, value, env, remedy) => {
  const p = project({ env: { KELIX_SANDBOX: '', ...env } });
  p.install('bwrap', FAILING);
  p.write(`${p.scratch}/sys/${setting}`, `${value}\n`);
  // Only these folders, so that the machine does not show as the container that it may be.
  const folders = [
    '/usr',
    '/bin',
    '/lib',
    '/lib64',
    '/etc',
    '/dev',
    '/proc',
    '/opt',
    process.cwd(),
    p.scratch,
    process.execPath,
  ];
  const binds = folders.flatMap((folder) => ['--dev-bind-try', folder, folder]);
  p.launcher = ['/usr/bin/bwrap', ...binds, '--bind', `${p.scratch}/sys`, '/proc/sys'];
  expect(await p.expect(2, 'run')).toMatch(remedy);
});

test('a worker without a sandbox says so at its start, and takes only the jobs of a project that needs none', {
  tags: 'long',
}, async () => {
  const server = await natsServer();
  const [strict, lax] = ['', '[security]\nsandbox = "off"'].map((config) => server.project({ cluster: '', config }));
  strict.install('bwrap', FAILING);
  const worker = await server.machine({ env: { KELIX_SANDBOX: '', PATH: strict.env.PATH } });
  expect(await strict.expect(1, 'run')).toMatch(/No worker can run a job.*needs a sandbox/s);
  await lax.expect(0, 'run');
  expect([strict.calls(), worker.out]).toEqual([[], expect.stringContaining('It refuses the jobs')]);
});
