import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildSync } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../support/project.ts';

// A process that tries to claim every task each time it is told to, and keeps what it gets.
const CONTENDER = `
import { appendFileSync } from 'node:fs';
import { Claims } from './src/run/fleet/claims.ts';
const [folder, staleMs] = process.argv.slice(2);
const claims = new Claims(folder, Number(staleMs));
process.on('message', (round) => {
  for (let id = 0; id < 60; id++) if (claims.take({ id: String(id), title: 'x' }, 'w')) appendFileSync(folder + '/won', round + ' ' + id + '\\n');
  process.send('tried');
});`;

function arena(staleMs) {
  const folder = scratchFolder();
  buildSync({
    stdin: { contents: CONTENDER, resolveDir: resolve('.') },
    bundle: true,
    platform: 'node',
    outfile: `${folder}/contender.cjs`,
  });
  const start = () => {
    const child = spawn(process.execPath, [`${folder}/contender.cjs`, folder, staleMs], {
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    return child;
  };
  const race = async (round, children) => {
    await Promise.all(children.map((child) => child.send(round) && once(child, 'message')));
    return readFileSync(`${folder}/won`, 'utf8')
      .split('\n')
      .filter((line) => line.startsWith(round));
  };
  return { start, race };
}

const eachOnce = (wins) => expect([wins.length, new Set(wins).size]).toEqual([60, 60]);

test("each task has one taker, and a dead one's are each taken over by exactly one other", async () => {
  const { start, race } = arena(600_000);
  const [first, second] = [1, 2].map(() => Array.from({ length: 5 }, start));
  eachOnce(await race('a', first));
  expect(await race('b', second)).toEqual([]);
  await Promise.all(first.map((child) => child.kill('SIGKILL') && once(child, 'exit')));
  eachOnce(await race('c', second));
});

test('a heartbeat keeps a slow claim, and a frozen holder loses it', async () => {
  const { start, race } = arena(3000);
  const [holder, ...others] = Array.from({ length: 3 }, start);
  await race('a', [holder]);
  await sleep(3300);
  expect(await race('b', others)).toEqual([]);
  holder.kill('SIGSTOP');
  await sleep(3300);
  eachOnce(await race('c', others));
});
