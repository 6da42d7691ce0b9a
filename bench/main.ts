import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { openBrowser } from '../scripts/browser.ts';
import { eventsOf } from '../src/state/events.ts';
import { newestRun } from '../src/state/journal.ts';
import { findExecutable, writeFile } from '../src/util/files.ts';
import { auto } from './auto.ts';
import { against, fixture, medians, ms, range, row } from './fixture.ts';
import { growth } from './growth.ts';
import { memory } from './memory.ts';
import { scale } from './scale.ts';
import { simulation } from './simulation.ts';

const linesOf = (file: string) => readFileSync(file, 'utf8').trim().split('\n');
/** The agent's parent is the runner. */
const noteMemory = (field: string) => `awk '/${field}/ { print $2 }' /proc/$PPID/status >>"$HOME/memory"`;
const megabytes = (kilobytes: string | undefined) => `${Math.round(Number(kilobytes) / 1024)} MB`;

const PARTS: Record<string, () => void | Promise<void>> = {
  async loop() {
    const night =
      (tasks: number, sandbox = 'off') =>
      () =>
        fixture({ tasks, sandbox }).night();
    const [shell = 0, plain = 0, boxed = 0] = medians(
      3,
      () => fixture({ tasks: 60 }).shellLoop(),
      night(60),
      night(60, 'required'),
    );
    const long = fixture({ tasks: 500, first: noteMemory('VmRSS') });
    const longer = long.night();
    row('An iteration at 60 tasks, against the shell loop', against(plain, shell));

    row('The same at 500 tasks, against 60', against(longer, plain));
    const samples = linesOf(join(long.home, 'memory'));
    row(
      'Memory at iteration 125, 250, 375 and 500',
      [124, 249, 374, 499].map((at) => megabytes(samples[at])).join(', '),
    );
    row('What the sandbox adds to an iteration', ms(boxed - plain));
    row('Writing the report of 500 iterations', ms(long.kelix('report')));
    if (!findExecutable('chromium')) return;
    const browser = await openBrowser();
    const page = await browser.newPage();
    const began = performance.now();
    await page.goto(`file://${newestRun(long.root)?.folder}/report.html`);
    await page.screenshot();
    row('Opening it in Chromium', ms(performance.now() - began));
    await browser.close();
  },
  start() {
    const p = fixture({ tasks: 12, first: 'echo $KELIX_PURPOSE >>"$HOME/calls"', distil: true });
    p.night();
    const [bare = 0, version = 0, status = 0] = medians(
      31,
      () => p.time(process.execPath, ['-e', '0']),
      () => p.kelix('--version'),
      () => p.kelix('status'),
    );
    row('`--version`, against bare `node`', against(version, bare));
    row('`status`, against bare `node`', against(status, bare));
    const calls = linesOf(join(p.home, 'calls'));
    const working = calls.filter((purpose) => purpose === 'iteration').length;
    row('Agent calls for 12 good tasks', `${working}, and ${calls.length - working} to distil skills`);
    const chain = range(10_000).map(
      (n) => `- [ ] T${n}: step ${n}${n > 1 ? ` | deps: T${n - 1}` : ''}\n  details: the tests pass\n`,
    );
    const long = fixture({ tasks: 0, files: { '.kelix/backlog.md': chain.join('') } });
    row('`lint` and `status` on a chain of 10,000 tasks', `${ms(long.kelix('lint'))} and ${ms(long.kelix('status'))}`);
  },
  fleet() {
    const serial = 12 * 3000;
    const four = fixture({ tasks: 12, first: 'sleep 3' }).kelix('fleet', '--agents', '4');
    row('Four workers on twelve 3-second tasks', `${(serial / four).toFixed(2)}× faster than in series (${ms(four)})`);
    const p = fixture({ tasks: 200, first: 'echo $KELIX_TASK_ID >>"$HOME/calls"' });
    const time = p.kelix('fleet', '--agents', '16', '--max-iterations', '200');
    const calls = linesOf(join(p.home, 'calls'));
    row('Sixteen workers on 200 tasks', `${calls.length} calls for ${new Set(calls).size} tasks, in ${ms(time)}`);
  },
  gate() {
    const files = range(50_000).map((n) => [`package/lib/${n % 500}/${n}.js`, `// ${n}\n`]);
    const withDependencies = (scripts: object) => {
      const manifest = { name: 'a', scripts, dependencies: { big: 'file:big.tgz' } };
      const p = fixture({
        tasks: 11,
        files: { 'package.json': JSON.stringify(manifest), '.gitignore': 'node_modules/\n' },
      });
      for (const [path = '', text = ''] of [...files, ['package/package.json', '{"name":"big","version":"1.0.0"}']])
        writeFile(join(p.home, path), text);
      p.time('sh', ['-ec', `tar czf big.tgz -C "$HOME" package; git add -A; git commit -qm dependencies`]);
      p.night();
      const events = newestRun(p.root)?.events ?? [];
      const ends = eventsOf(events, 'iteration_ended').slice(1);
      const calls = eventsOf(events, 'agent_called').slice(1);
      const each = (total: number) => ms(total / ends.length);
      const atGate = ends.reduce((sum, { at }, index) => sum + at - (calls[index]?.at ?? 0), 0);
      return `${each(atGate)}, of ${each(ends.reduce((sum, { durationMs }) => sum + durationMs, 0))} for the iteration`;
    };
    row('The gate, for a candidate with 50,000 files in `node_modules`', withDependencies({}));
    row('The same with a `prepare` script, and the time of `npm run`', withDependencies({ prepare: 'true' }));
  },
  size() {
    const files = Object.fromEntries(range(50_000).map((n) => [`lib/${n % 500}/${n}.txt`, `file ${n}\n`]));
    const p = fixture({ tasks: 21, files });
    const total = 21 * p.night();
    const ends = newestRun(p.root)?.events.filter(({ type }) => type === 'iteration_ended') ?? [];
    const each = ((ends.at(-1)?.at ?? 0) - (ends[0]?.at ?? 0)) / 20;
    row(
      'An iteration among 50,000 files, against the shell loop',
      `${against(each, fixture({ tasks: 21, files }).shellLoop())}, and ${ms(total - 21 * each)} once`,
    );
    const loud = fixture({
      tasks: 1,
      first: `yes "a line of output from a very talkative agent" | head -c 1000000000; ${noteMemory('VmHWM')}`,
    });
    loud.night();
    row('Peak memory with 1 GB of output', megabytes(linesOf(join(loud.home, 'memory'))[0]));
  },
  scale,
  simulation,
  memory,
  growth,
  auto,
};

const wanted = process.argv.slice(2);
console.log(
  `${cpus().length} cores, ${process.platform} ${process.arch}, Node ${process.version}\n\n| Measure | Result |\n| --- | --- |`,
);
for (const [name, part] of Object.entries(PARTS)) if (wanted.length === 0 || wanted.includes(name)) await part();
