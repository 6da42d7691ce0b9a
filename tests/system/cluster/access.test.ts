import { execFileSync } from 'node:child_process';
import { dirname } from 'node:path';
import { nkeys } from '@nats-io/transport-node';
import { expect, test } from 'vitest';
import { natsServer } from '../../support/cluster.ts';
import { freePort } from '../../support/port.ts';
import { eventually, project, scratchFolder } from '../../support/project.ts';

const TOKEN = 'made-up-4711';
const withCluster = (keys, more) => project({ config: `[cluster]\n${keys}`, ...more });

function certificate() {
  const folder = scratchFolder();
  const [cert, key] = [`${folder}/cert.pem`, `${folder}/key.pem`];
  const names = 'subjectAltName=IP:127.0.0.1,IP:0.0.0.0';
  const kind = ['-x509', '-nodes', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-subj', '/CN=test'];
  execFileSync('openssl', ['req', ...kind, '-addext', names, '-keyout', key, '-out', cert], { stdio: 'pipe' });
  return { cert, flags: ['--tls', '--tlscert', cert, '--tlskey', key] };
}

// 0.0.0.0 reaches the test's own server, and is not taken for loopback.
test('off loopback it takes credentials, TLS and a server that asks for them, unless the owner says so', async () => {
  const { cert, flags } = certificate();
  const { port } = await natsServer(...flags);
  const p = withCluster(`url = "nats://0.0.0.0:${port}"`);
  expect(await p.expect(2, 'run')).toMatch(/needs credentials .* and TLS .*insecure = true/);
  p.env.KELIX_CLUSTER_CREDENTIALS = TOKEN;
  const worker = (url, ...more) => p.expect(2, 'worker', '--cluster', `${url}:${port}`, ...more);
  expect(await worker('nats://0.0.0.0')).toMatch(/needs TLS .*--insecure/);
  expect(await worker('tls://0.0.0.0')).toMatch(/TLS with .* failed.*--ca/);
  expect(await worker('tls://0.0.0.0', '--ca', cert)).toContain('lets anyone in');
  expect(await worker(`nats://user:${TOKEN}@localhost`)).toContain('holds credentials');
  const trusting = p.start(['worker', '--cluster', `nats://0.0.0.0:${(await natsServer()).port}`, '--insecure']);
  await eventually(() => trusting.seen.out.includes('takes jobs'));
  trusting.kill();
  await trusting.ended;
});

test.each([true, false])('with agents = %s, none can read the credentials, whatever is passed on', async (agents) => {
  const { cert, flags } = certificate();
  const server = await natsServer(...flags, '--user', 'kelix', '--pass', TOKEN);
  const look = 'cat $FILE /proc/*/environ 2>/dev/null | grep -ac -e made-up-47[1]1';
  const file = `${scratchFolder()}/token`;
  const credentials = agents ? dirname(file) : file;
  const env = { KELIX_SANDBOX: 'required', KELIX_CLUSTER_CREDENTIALS: `kelix:${TOKEN}`, FILE: file };
  const p = server.project({
    cluster: `agents = ${agents}\nca = "${cert}"\ncredentials = "${credentials}"`,
    config: `[security]\npass_env = ["*"]\nreadable = ["${file}"]`,
    agent: `${look} >seen; solve`,
    checks: [`test "$(${look})" = 0`],
    env,
  });
  p.write(file, 'kelix:wrong');
  expect(await p.expect(2, 'run')).toContain('does not let Kelix in');
  p.write(file, `\uFEFFkelix:${TOKEN}\r\n`);
  await server.machine({ args: ['--ca', cert, '--credentials', credentials], env });
  expect(await p.expect(0, 'run')).not.toContain('No sandbox');
  expect(p.landed('seen')).toBe('0');
});

test("a worker's own key does not land", async () => {
  const server = await natsServer();
  const p = server.project({ agent: '[ $N != 1 ] || echo $OPENAI_API_KEY >key; solve' });
  await server.machine({ env: { OPENAI_API_KEY: 'own-key-0815' } });
  expect(await p.expect(0, 'run')).toContain('adds a secret (OPENAI_API_KEY) to key');
  expect(p.landed('key')).toBeUndefined();
});

test('a job in another format is refused, and so is one whose agent no worker has', async () => {
  const server = await natsServer();
  const p = server.project({ agentConfig: 'adapter = "cmd"\ncommand = "absent-agent"' });
  const machine = await server.machine();
  const tickets = ['{"v":3,"project":"p","night":"n","job":"j"}', 'not JSON'];
  await server.use((manager) =>
    Promise.all(tickets.map((text) => manager.jetstream().publish('kelix.jobs.p.j', text))),
  );
  await eventually(
    () => /in format 3, and this worker reads format 2/.test(machine.out) && /no job in format 2/.test(machine.out),
  );
  expect(await p.expect(1, 'run')).toMatch(/No worker can run a job of this project:\n.*absent-agent was not found/);
  expect(await server.streams()).toEqual({ KELIX_JOBS: 0 });
});

test.each([
  ['url = "localhost:4222"', {}, 'Write it as nats://'],
  ['agents = true', {}, 'needs url'],
  ['url = "nats://127.0.0.1:PORT"', {}, 'no NATS server answers'],
  ['url = "nats://127.0.0.1:PORT"\ncredentials = ".kelix/token"', {}, 'is in the repository'],
  ['url = "nats://127.0.0.1:PORT"', { '.gitattributes': 'colour filter=lfs\n' }, 'has LFS files'],
])('%j is refused before a run exists', async (keys, files, said) => {
  const p = withCluster(keys.replace('PORT', await freePort()), { files });
  expect([await p.expect(2, 'run'), p.exists('.kelix/runs')]).toEqual([expect.stringContaining(said), false]);
});

test('a .creds file may have Windows line ends, and one that is cut short is named', async () => {
  const { url } = await natsServer();
  const block = (name, text) => `-----BEGIN ${name}-----\r\n${text}\r\n------END ${name}------\r\n\r\n`;
  const [jwt, seed] = [block('NATS USER JWT', 'made.up.jwt'), Buffer.from(nkeys.createUser().getSeed())];
  const p = project({ env: { KELIX_CLUSTER_CREDENTIALS: jwt } });
  expect(await p.expect(2, 'worker', '--cluster', url)).toMatch(/credentials .* are not whole/);
  p.env.KELIX_CLUSTER_CREDENTIALS += block('USER NKEY SEED', seed);
  const worker = p.start(['worker', '--cluster', url]);
  await eventually(() => worker.seen.out);
  worker.kill();
  expect((await worker.ended).out).toContain('takes jobs');
});
