import { type Launcher, runShell, type ShellOptions, type ShellResult } from '../sandbox/launcher.ts';
import { scrub } from '../secrets/secrets.ts';
import type { Check } from '../state/events.ts';
import { clip, count, oneLine, some } from '../util/text.ts';
import type { CheckJob, CheckReport, Failure, TestResults } from './job.ts';
import { type TestCase, UNNAMED } from './results/junit.ts';
import { PrintedFailures } from './results/printed.ts';
import { Reports } from './results/reports.ts';
import type { Execution } from './workspace.ts';

type Where = ShellOptions & Pick<Execution, 'onProgress'>;

/** Runs a job's checks once, in a worktree that is ready, up to the first that fails. */
export class Round {
  readonly #launcher: Launcher;
  readonly #job: CheckJob;
  readonly #where: Where;
  readonly #checks: Check[] = [];
  readonly #cases: TestCase[] = [];

  constructor(launcher: Launcher, job: CheckJob, where: Where) {
    this.#launcher = launcher;
    this.#job = job;
    this.#where = where;
  }

  async run(): Promise<CheckReport> {
    const failure = this.#job.taskFirst
      ? ((await this.#runTaskChecks()) ?? (await this.#runProjectChecks()))
      : ((await this.#runProjectChecks()) ?? (await this.#runTaskChecks()));
    return { checks: this.#checks, failure, tests: this.#cases.length ? resultsOf(this.#cases) : undefined };
  }

  async #runTaskChecks(): Promise<Failure | undefined> {
    for (const command of this.#job.taskCommands) {
      const { failure } = await this.#run(command);
      if (failure) return { ...failure, ofTask: true };
    }
    return undefined;
  }

  async #runProjectChecks(): Promise<Failure | undefined> {
    const { commands, junit } = this.#job;
    const reports = junit.length && commands.length ? new Reports(this.#where.cwd, junit) : undefined;
    for (const command of commands) {
      const ran = await this.#run(command);
      const failure = reports ? this.#judgeByReports(reports, ran) : ran.failure;
      if (failure) return failure;
    }
    const reason = reports?.missing;
    return reason ? { stage: 'check', reason, output: '', ofReport: true } : undefined;
  }

  async #run(command: string): Promise<{ check: Check; failure?: Failure }> {
    const { cwd, onProgress } = this.#where;
    onProgress?.(`checking: ${oneLine(command, 100)}`);
    const printed = new PrintedFailures();
    const result = await runShell(this.#launcher, command, { ...this.#where, onOutput: printed.hear });
    const { exitCode, durationMs, how } = result;
    const check = { command, exitCode, durationMs, timedOut: how === 'timeout', flaky: false };
    this.#checks.push(check);
    if (exitCode === 0) return { check };
    const named = { command, tests: printed.names(cwd), excerpt: printed.excerpt, cutOff: how !== 'exit' };
    return { check, failure: { ...describeFailure('check', result), ...named } };
  }

  /** A failing test fails a green command too. A red one passes if all that fails in it is known. */
  #judgeByReports(reports: Reports, { check, failure }: { check: Check; failure?: Failure }): Failure | undefined {
    const { command } = check;
    const { cases, problem } = reports.read();
    if (failure?.cutOff) return failure;
    if (problem) return { stage: 'check', command, reason: problem, output: failure?.output ?? '', ofReport: true };
    const all = [...cases, ...(cases.length ? unhandledErrors(failure) : [])];
    const failed = numbered([...this.#cases, ...all]).slice(numbered(this.#cases).length);
    for (const one of all) this.#cases.push(one);
    const { known } = this.#job;
    // When pytest cannot load one file, it runs nothing.
    const hasRun = cases.some(({ status }) => status === 'passed');
    const unknown = failed.filter(({ name }) => !hasRun || (known !== 'all' && !known.includes(name)));
    if (unknown.length) return failingTests(command, unknown, failure);
    if (failed.length === 0) return failure;
    check.knownFailures = failed.length;
    return undefined;
  }
}

export function describeFailure(stage: 'setup' | 'check', { command, how, exitCode, output }: ShellResult): Failure {
  const what = stage === 'setup' ? 'the setup command' : 'the check';
  const reason = `${what} \`${command}\` ${how === 'timeout' ? 'timed out' : `failed with exit ${exitCode}`}`;
  return { stage, reason, output };
}

function failingTests(command: string, failed: TestCase[], failure: Failure | undefined): Failure {
  const tests = failed.map(({ name }) => name);
  const told = failed.slice(0, 5).map(({ name, message }) => `FAILED ${name}\n${clip(scrub(message), 800)}`.trim());
  const output = told.join('\n');
  const reason = `${count(tests.length, 'test')} of the check \`${command}\` failed (${oneLine(some(tests), 200)})`;
  // A report's message may be all that says why, or may say nothing.
  const isTold = failed.every(({ message }) => message.length > 100);
  const more = isTold || !failure ? '' : `\n${failure.excerpt || failure.output}`;
  return { stage: 'check', command, reason, tests, output: output + more, excerpt: output };
}

/** vitest fails for these, and may leave them out of its report. */
const unhandledErrors = (failure: Failure | undefined): TestCase[] =>
  /^\s*Errors +\d+ errors?$/m.test(failure?.output ?? '') ? [{ name: UNNAMED, status: 'failed', message: '' }] : [];

/** The failing cases. Names may collide, so a second failure of one name is another failure. */
function numbered(cases: TestCase[]): TestCase[] {
  const times = new Map<string, number>();
  return cases
    .filter(({ status }) => status === 'failed')
    .map((one) => {
      const time = (times.get(one.name) ?? 0) + 1;
      times.set(one.name, time);
      return time > 1 ? { ...one, name: `${one.name} (${time})` } : one;
    });
}

function resultsOf(cases: TestCase[]): TestResults {
  const failed = new Set(numbered(cases).map(({ name }) => name));
  const passed = cases.flatMap(({ name, status }) => (status === 'passed' && !failed.has(name) ? name : []));
  return { passed: [...new Set(passed)], failed: [...failed] };
}
