import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { pause } from '../src/util/async.ts';
import { findExecutable } from '../src/util/files.ts';
import { fixture, KELIX, ms, range, row } from './fixture.ts';

const PORT = '14222';
const CLUSTER = `[cluster]\nurl = "nats://127.0.0.1:${PORT}"\nagents = true\n`;
/** The first attempt at four tasks is red, which is 4 of 36 candidates. */
const SOME_RED = 'case $KELIX_TASK_ID in T4|T12|T20|T28) if [ -e red ]; then rm red; else touch red; fi;; esac';

function night(workers: number, { parallel = workers, first = '', config = '' } = {}) {
  const p = fixture({
    tasks: 32,
    first: `sleep 2; ${first}`,
    files: { 'check.sh': 'sleep 2; test ! -e red\n' },
    verify: `parallel = ${parallel}\n${config}`,
  });
  return p.kelix('fleet', '--agents', String(workers), '--max-iterations', '99');
}

export async function scale(): Promise<void> {
  const [green, red] = [night(1), night(1, { first: SOME_RED })];
  const faster = (time: number, base: number) => `${(base / time).toFixed(2)}× (${ms(time)} against ${ms(base)})`;
  row('Eight workers with `parallel = 1`, against one', faster(night(8, { parallel: 1 }), green));
  row('The same with `parallel = 8`', faster(night(8), green));
  row('The same with one candidate in nine red', faster(night(8, { first: SOME_RED }), red));
  const server = findExecutable('nats-server') ?? findExecutable('/usr/sbin/nats-server');
  if (!server) return row('Through NATS', 'nats-server is not installed');
  const { home, env } = fixture({ tasks: 0 });
  const started: ChildProcess[] = [
    spawn(server, ['-js', '-a', '127.0.0.1', '-p', PORT, '-sd', home], { stdio: 'ignore' }),
  ];
  try {
    await pause(1000);
    for (const _ of range(2)) {
      const args = [KELIX, 'worker', '--cluster', `nats://127.0.0.1:${PORT}`, '--slots', '4'];
      started.unshift(
        spawn(process.execPath, args, { env: { ...env, HOME: mkdtempSync(join(home, 'worker-')) }, stdio: 'ignore' }),
      );
    }
    await pause(2000);
    row('Eight workers through NATS', faster(night(8, { config: CLUSTER }), green));
    row('The same with one candidate in nine red', faster(night(8, { first: SOME_RED, config: CLUSTER }), red));
  } finally {
    for (const child of started) if (child.kill()) await once(child, 'exit');
  }
}
