import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { writeFile } from '../src/util/files.ts';

export const KELIX = resolve('dist/kelix.cjs');
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'kelix-bench-')));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

const AGENT = `cat >/dev/null
[ -n "$KELIX_TASK_ID" ] || exit 0
echo done >"src/$KELIX_TASK_ID.txt"
sed "s/\\[ \\] $KELIX_TASK_ID:/[x] $KELIX_TASK_ID:/" .kelix/backlog.md >.kelix/new && mv .kelix/new .kelix/backlog.md
`;

interface Shape {
  tasks: number;
  /** Shell for the agent to run first. */
  first?: string;
  files?: Record<string, string>;
  sandbox?: string;
  distil?: boolean;
  /** TOML that follows the checks in [verify]. */
  verify?: string;
}

/** A repository with a scripted agent that does each task at once. */
export function fixture({ tasks, first = '', files = {}, sandbox = 'off', distil = false, verify = '' }: Shape) {
  const home = mkdtempSync(join(scratch, 'home-'));
  const root = join(home, 'repo');
  const env = { PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`, HOME: home, KELIX_SANDBOX: sandbox };
  const all = {
    'agent.sh': `${first}\n${AGENT}`,
    'check.sh': 'test -d src\n',
    'src/start.txt': 'start\n',
    '.kelix/kelix.toml': `[agent]\nadapter = "cmd"\ncommand = "sh agent.sh"\n[verify]\ncommands = ["sh check.sh"]\n${verify}\n[memory]\ndistill_skills = ${distil}\n`,
    '.kelix/backlog.md': range(tasks)
      .map((n) => `- [ ] T${n}: write file ${n}\n  details: create src/T${n}.txt; the tests pass\n`)
      .join(''),
    ...files,
  };
  for (const [path, text] of Object.entries(all)) writeFile(join(root, path), text);
  execFileSync(
    'sh',
    [
      '-ec',
      'git init -qb main; git config user.name b; git config user.email b@localhost; git config gc.auto 0; git add -A; git commit -qm start',
    ],
    { cwd: root, env },
  );
  /** In milliseconds. */
  const time = (file: string, args: string[]) => {
    const began = performance.now();
    const { status, stdout, stderr } = spawnSync(file, args, { cwd: root, env, maxBuffer: 1 << 28 });
    if (status !== 0)
      throw new Error(`${args.join(' ')} exited with ${status}\n${String(stdout).slice(-2000)}${stderr}`);
    return performance.now() - began;
  };
  const loop = `for n in $(seq ${tasks}); do echo prompt | KELIX_TASK_ID=T$n sh agent.sh; git add -A; git commit -qm T$n; sh check.sh; done`;
  return {
    root,
    home,
    env: env as NodeJS.ProcessEnv,
    time,
    kelix: (...args: string[]) => time(process.execPath, [KELIX, ...args]),
    night: () => time(process.execPath, [KELIX, 'run', '--max-iterations', String(tasks)]) / tasks,
    shellLoop: () => time('sh', ['-ec', loop]) / tasks,
  };
}

export const range = (n: number): number[] => Array.from({ length: n }, (_, index) => index + 1);

/** The median of each measure, taken in turns so that they meet the same noise. */
export function medians(rounds: number, ...measures: (() => number)[]): number[] {
  const samples = range(rounds).map(() => measures.map((measure) => measure()));
  return measures.map((_, index) => samples.map((row) => row[index] ?? 0).sort((a, b) => a - b)[rounds >> 1] ?? 0);
}

export const ms = (value: number): string =>
  value < 2000 ? `${Math.round(value)} ms` : `${(value / 1000).toFixed(1)} s`;
export const against = (value: number, base: number): string =>
  `${(value / base).toFixed(2)}× (${ms(value)} against ${ms(base)})`;
export const row = (measure: string, result: string): void => console.log(`| ${measure} | ${result} |`);
