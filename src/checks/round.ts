import { type Launcher, runShell, type ShellOptions, type ShellResult } from '../sandbox/launcher.ts';
import { scrub } from '../secrets/secrets.ts';
import type { Check } from '../state/events.ts';
import { clip, count, oneLine, some, tail } from '../util/text.ts';
import type { CheckJob, CheckReport, Failure } from './job.ts';
import { ownName, type TestCase, UNNAMED } from './results/junit.ts';
import { PrintedFailures, withoutInternals } from './results/printed.ts';
import { Reports } from './results/reports.ts';
import type { Execution } from './workspace.ts';

type Where = ShellOptions & Pick<Execution, 'onProgress'>;

interface Ran {
  check: Check;
  failure?: Failure;
  hasUnhandledErrors?: boolean;
}

const UNHANDLED: TestCase = { name: UNNAMED, status: 'failed', message: '' };

/** Runs a job's checks once, in a worktree that is ready, up to the first that fails. */
export class Round {
  readonly #launcher: Launcher;
  readonly #job: CheckJob;
  readonly #where: Where;
  readonly #checks: Check[] = [];
  readonly #cases = new Map<string, TestCase>();

  constructor(launcher: Launcher, job: CheckJob, where: Where) {
    this.#launcher = launcher;
    this.#job = job;
    this.#where = where;
  }

  async run(): Promise<CheckReport> {
    const failure = this.#job.taskFirst
      ? ((await this.#runTaskChecks()) ?? (await this.#runProjectChecks()))
      : ((await this.#runProjectChecks()) ?? (await this.#runTaskChecks()));
    const having = (status: string) =>
      [...this.#cases.values()].flatMap((one) => (one.status === status ? one.name : []));
    const tests = this.#cases.size ? { passed: having('passed'), failed: having('failed') } : undefined;
    return { checks: this.#checks, failure, tests };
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

  async #run(command: string): Promise<Ran> {
    const { cwd, onProgress } = this.#where;
    onProgress?.(`checking: ${oneLine(command, 100)}`);
    const printed = new PrintedFailures();
    const result = await runShell(this.#launcher, command, { ...this.#where, onOutput: printed.hear });
    const { exitCode, durationMs, how } = result;
    const check = { command, exitCode, durationMs, timedOut: how === 'timeout', flaky: false };
    this.#checks.push(check);
    if (exitCode === 0) return { check };
    const named = { command, tests: printed.names(cwd), excerpt: printed.excerpt(cwd), cutOff: how !== 'exit' };
    return {
      check,
      failure: { ...describeFailure('check', result), ...named },
      hasUnhandledErrors: printed.hasUnhandledErrors,
    };
  }

  /** A failing test fails a green command too. A red one passes if all that fails in it is known. */
  #judgeByReports(reports: Reports, { check, failure, hasUnhandledErrors }: Ran): Failure | undefined {
    const { command } = check;
    const { cases, problem } = reports.read();
    if (failure?.cutOff) return failure;
    if (problem) return { stage: 'check', command, reason: problem, output: failure?.output ?? '', ofReport: true };
    const all = [...cases, ...(cases.length && hasUnhandledErrors ? [UNHANDLED] : [])].map((one) => this.#add(one));
    const failed = all.filter(({ status }) => status === 'failed');
    // When pytest cannot load one file, it runs nothing.
    const hasRun = cases.some(({ status }) => status === 'passed');
    const unknown = hasRun ? failed.filter(({ name }) => !this.#isKnown(name)) : failed;
    if (unknown.length) return failingTests(command, unknown, failure);
    if (failed.length === 0) return failure;
    check.knownFailures = failed.length;
    return undefined;
  }

  /** Names may collide, so tests of one name are told apart by their order. */
  #add(given: TestCase): TestCase {
    let { name } = given;
    for (let n = 2; this.#cases.has(name); n++) name = `${given.name} (${n})`;
    const one = { ...given, name };
    this.#cases.set(name, one);
    return one;
  }

  /** A known failure stays one if its file has moved. */
  #isKnown(name: string): boolean {
    const { known } = this.#job;
    const hasMoved = (old: string) => !this.#cases.has(old) && ownName(old) === ownName(name);
    return known === 'all' || known.includes(name) || known.some(hasMoved);
  }
}

export function describeFailure(stage: 'setup' | 'check', { command, how, exitCode, output }: ShellResult): Failure {
  const what = stage === 'setup' ? 'the setup command' : 'the check';
  const reason = `${what} \`${command}\` ${how === 'timeout' ? 'timed out' : `failed with exit ${exitCode}`}`;
  return { stage, reason, output };
}

function failingTests(command: string, failed: TestCase[], failure: Failure | undefined): Failure {
  const tests = failed.map(({ name }) => name);
  const told = failed
    .slice(0, 5)
    .map(({ name, message }) => `FAILED ${name}\n${clip(scrub(withoutInternals(message)), 1200)}`.trim());
  const output = told.join('\n');
  const reason = `${count(tests.length, 'test')} of the check \`${command}\` failed (${oneLine(some(tests), 200)})`;
  // Why a file did not load is in the output alone.
  const more = failure?.output ? `\n\nThe check printed:\n${tail(withoutInternals(failure.output), 2000)}` : '';
  return { stage: 'check', command, reason, tests, output: output + more, excerpt: output };
}
