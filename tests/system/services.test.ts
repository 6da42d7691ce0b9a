import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../support/port.ts';
import { AS_USER, eventually, sandboxed } from '../support/project.ts';

const BIN = `/usr/lib/postgresql/${fs.readdirSync('/usr/lib/postgresql').at(-1)}/bin`;
// PostgreSQL refuses to run as root.

const postgres = (data, port) =>
  `${BIN}/initdb -U app --no-sync ${data} && exec ${BIN}/postgres -D ${data} -p ${port} -k "" -F`;
const psql = (port, query) => `${BIN}/psql -h 127.0.0.1 -p ${port} -U app postgres -Atc "${query}"`;

test.each(['open', 'none'])('PostgreSQL as a service, with the network %s', { tags: 'long' }, async (network) => {
  const port = await freePort();
  const p = sandboxed({
    files: { 'schema.sql': 'create table users (id int)' },
    checks: [psql(port, '$(cat schema.sql)'), psql(port, 'select id from users')],
    config: `[security]\nnetwork = "${network}"\n[[verify.services]]\nport = ${port}
command = '${postgres('/tmp/data', port)}'\nready = '${BIN}/pg_isready -h 127.0.0.1 -p ${port} -U app'`,
    agent: `[ -e out ] && column=id || column=wrong; echo "create table users ($column text)" >schema.sql; solve`,
  });
  p.launcher = AS_USER;
  expect(await p.expect(0, 'run')).toContain('column "id" does not exist');
  expect(p.landed('schema.sql')).toBe('create table users (id text)');
});

test('a PostgreSQL that the owner runs is reached through the host list', async () => {
  const port = await freePort();
  const p = sandboxed({ checks: [psql(port, 'select 1')], config: `[security]\nnetwork = ["localhost:${port}"]` });
  const [file, ...args] = [...AS_USER, 'sh', '-c', postgres(`${p.scratch}/data`, port)];
  const server = spawn(file, args, { cwd: p.scratch, stdio: 'ignore' });
  onTestFinished(() => (server.kill('SIGQUIT') ? once(server, 'exit') : undefined));
  await eventually(() => execFileSync('sh', ['-c', psql(port, 'select 1')], { stdio: 'pipe' }));
  await p.expect(0, 'run');
  expect(p.subjects()).toEqual(['T1: make T1']);
});

test('without an open network, a service needs its port', async () => {
  const config = '[security]\nnetwork = "none"\n[[verify.services]]\ncommand = "true"\nready = "true"';
  expect(await sandboxed({ config }).expect(2, 'run')).toContain('Add `port`');
});
