import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../support/project.ts';

// A process that tries to take sixty leases each time it is told to, and keeps what it gets.
const CONTENDER = `
import { appendFileSync } from 'node:fs';
import { takeLease } from './src/process/lease.ts';
const folder = process.argv[2];
process.on('message', (round) => {
  for (let id = 0; id < 60; id++) if (takeLease(folder + '/' + id, {}).lease) appendFileSync(folder + '/won', round + ' ' + id + '\\n');
  process.send('tried');
});`;

test("each lease has one taker, and a dead one's are each taken over by exactly one other", async () => {
  const folder = scratchFolder();
  const outfile = `${folder}/contender.cjs`;
  await build({ stdin: { contents: CONTENDER, resolveDir: resolve('.') }, bundle: true, platform: 'node', outfile });
  const start = () => {
    const child = spawn(process.execPath, [outfile, folder], { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
    onTestFinished(() => void child.kill('SIGKILL'));
    return child;
  };
  const race = async (round, children) => {
    await Promise.all(children.map((child) => child.send(round) && once(child, 'message')));
    const wins = readFileSync(`${folder}/won`, 'utf8')
      .split('\n')
      .filter((line) => line.startsWith(round));
    return [wins.length, new Set(wins).size];
  };
  const [first, second] = [1, 2].map(() => Array.from({ length: 5 }, start));
  expect(await race('a', first)).toEqual([60, 60]);
  expect(await race('b', second)).toEqual([0, 0]);
  await Promise.all(first.map((child) => child.kill('SIGKILL') && once(child, 'exit')));
  expect(await race('c', second)).toEqual([60, 60]);
});
