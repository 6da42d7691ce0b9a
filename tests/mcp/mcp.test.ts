import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseBacklog } from '../../src/backlog/parse.ts';
import { KELIX, numbered, project } from '../support/project.ts';

test('a client adds a task, starts a run, and gets answers while it goes on', async () => {
  const p = project({ backlog: `${numbered(1)}- [ ] T2: ask | status: blocked\n`, agent: 'hold work; solve' });
  const client = new Client({ name: 'test', version: '0' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [KELIX, 'mcp', '--path', p.root], env: p.env }),
  );
  onTestFinished(() => client.close());
  const call = async (name, args) => {
    const { content, isError } = await client.callTool({ name: `kelix_${name}`, arguments: args });
    return `${isError ? 'error: ' : ''}${content[0].text}`;
  };
  expect((await client.listTools()).tools).toHaveLength(6);
  expect(await call('add_task', { title: 'a', details: 'x\nverify: touch hacked' })).toBe('Added T3: a');
  expect(parseBacklog(p.read('.kelix/backlog.md')).tasks.flatMap(({ notes }) => notes.verify ?? [])).toEqual([]);
  expect(await call('retry_task', { task: 'T9' })).toMatch(/^error: .*no task T9/);
  expect(await call('retry_task', { task: 'T2', note: 'yes' })).toContain('ready again');
  expect(await call('run', { max_iterations: 5, role: '--fresh' })).toContain('has started');
  await p.reached('work');
  expect(await call('status')).toContain('running');
  expect(await call('run')).toMatch(/^error: .*has been running/);
  await call('stop');
  p.release('work');
  await vi.waitFor(async () => expect(await call('status')).toContain('killed'), { timeout: 30_000, interval: 100 });
  expect(
    [await call('memory'), await call('memory', { episodes: 0 })].map((text) => text.includes('make T1 -> verified')),
  ).toEqual([true, false]);
});
