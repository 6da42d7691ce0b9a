import { type Launcher, pathFor, runShell, type ShellOptions, type ShellResult } from '../sandbox/launcher.ts';
import { scrub } from '../secrets/secrets.ts';
import type { Check } from '../state/events.ts';
import { describeOutput, describeTests } from '../util/excerpt.ts';
import { count, oneLine, some } from '../util/text.ts';
import type { CheckJob, CheckReport, Failure } from './job.ts';
import { type TestCase, UNNAMED } from './results/junit.ts';
import { failuresAndNamesakes, newFailures, plainlyNew } from './results/known.ts';
import { tidied } from './results/messages.ts';
import { PrintedFailures } from './results/printed.ts';
import { Reports } from './results/reports.ts';
import type { Execution } from './workspace.ts';

type Where = ShellOptions & Pick<Execution, 'onProgress'>;

interface Ran {
  check: Check;
  failure?: Failure;
  hasUnhandledErrors?: boolean;
}

/** Names may collide, so a test's label has its place among those of its name. */
type Labelled = TestCase & { label: string };

const UNHANDLED: TestCase = { name: UNNAMED, status: 'failed', message: '' };
const NAMESAKE = 'A test of that name failed before, but this may be another. Give a new test a name of its own.';

/** Runs a job's checks once, in a worktree that is ready, up to the first that fails. */
export class Round {
  readonly #launcher: Launcher;
  readonly #job: CheckJob;
  readonly #where: Where;
  readonly #shownRoot: string;
  readonly #checks: Check[] = [];
  readonly #cases = new Map<string, Labelled>();
  readonly #tolerated: (Ran & { failed: Labelled[] })[] = [];

  constructor(launcher: Launcher, job: CheckJob, where: Where) {
    this.#launcher = launcher;
    this.#job = job;
    this.#where = where;
    this.#shownRoot = pathFor(launcher, where, where.cwd);
  }

  async run(): Promise<CheckReport> {
    const failure = this.#job.taskFirst
      ? ((await this.#runTaskChecks()) ?? (await this.#runProjectChecks()))
      : ((await this.#runProjectChecks()) ?? (await this.#runTaskChecks()));
    const cases = [...this.#cases.values()];
    const having = (status: string) => cases.flatMap((one) => (one.status === status ? one.label : []));
    const tests = { passed: having('passed'), failed: having('failed'), namesakes: failuresAndNamesakes(cases) };
    return { checks: this.#checks, failure, tests: cases.length ? tests : undefined };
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
    const reports = junit.length && commands.length ? new Reports(this.#where.cwd, this.#shownRoot, junit) : undefined;
    for (const command of commands) {
      const ran = await this.#run(command);
      const failure = reports ? this.#judgeByReports(reports, ran) : ran.failure;
      if (failure) return failure;
    }
    const reason = reports?.missing;
    return reason ? { stage: 'check', reason, output: '', ofReport: true } : this.#judgeTolerated();
  }

  async #run(command: string): Promise<Ran> {
    this.#where.onProgress?.(`checking: ${oneLine(command, 100)}`);
    const printed = new PrintedFailures();
    const result = await runShell(this.#launcher, command, { ...this.#where, onOutput: printed.hear });
    const { exitCode, durationMs, how } = result;
    const check = { command, exitCode, durationMs, timedOut: how === 'timeout', flaky: false };
    this.#checks.push(check);
    if (exitCode === 0) return { check };
    const named = { command, ...printed.read(this.#shownRoot), cutOff: how !== 'exit' };
    return {
      check,
      failure: { ...describeFailure('check', result), ...named },
      hasUnhandledErrors: printed.hasUnhandledErrors,
    };
  }

  /** A failing test fails a green command too. A red one passes for now if all that fails in it may be known. */
  #judgeByReports(reports: Reports, { check, failure, hasUnhandledErrors }: Ran): Failure | undefined {
    const { command } = check;
    const { known } = this.#job;
    const { cases, problem } = reports.read();
    if (failure?.cutOff) return failure;
    if (problem)
      return {
        stage: 'check',
        command,
        reason: problem,
        output: failure?.output ?? '',
        printed: failure?.printed,
        ofReport: true,
      };
    const all = [...cases, ...(cases.length && hasUnhandledErrors ? [UNHANDLED] : [])].map((one) => this.#add(one));
    const failed = all.filter(({ status }) => status === 'failed');
    if (failed.length === 0) return failure;
    // When pytest cannot load one file, it runs nothing.
    if (!cases.some(({ status }) => status === 'passed')) return failingTests(command, failed, failure);
    const unknown = known === 'all' ? [] : plainlyNew(known, failed);
    if (unknown.length) return failingTests(command, unknown, failure);
    check.knownFailures = failed.length;
    this.#tolerated.push({ check, failure, failed });
    return undefined;
  }

  /** Whether a known failure has moved can be told only once every report is in. */
  #judgeTolerated(): Failure | undefined {
    const { known } = this.#job;
    const unknown = new Set(known === 'all' ? [] : newFailures(known, [...this.#cases.values()]));
    for (const { check, failure, failed } of this.#tolerated) {
      const own = failed.filter((one) => unknown.has(one));
      if (own.length === 0) continue;
      check.knownFailures = undefined;
      const found = failingTests(check.command, own, failure);
      return { ...found, output: `${found.output}\n\n${NAMESAKE}` };
    }
    return undefined;
  }

  #add(given: TestCase): Labelled {
    let label = given.name;
    for (let n = 2; this.#cases.has(label); n++) label = `${given.name} (${n})`;
    const one = { ...given, label };
    this.#cases.set(label, one);
    return one;
  }
}

export function describeFailure(stage: 'setup' | 'check', { command, how, exitCode, output }: ShellResult): Failure {
  const what = stage === 'setup' ? 'the setup command' : 'the check';
  const reason = `${what} \`${command}\` ${how === 'timeout' ? 'timed out' : `failed with exit ${exitCode}`}`;
  return { stage, reason, output: describeOutput(output), printed: output };
}

function failingTests(command: string, failed: Labelled[], failure: Failure | undefined): Failure {
  const tests = failed.map(({ label }) => label);
  const told = failed.map(({ label, message }) => ({ name: label, message: scrub(tidied(message.split('\n'))) }));
  const reason = `${count(tests.length, 'test')} of the check \`${command}\` failed (${oneLine(some(tests), 200)})`;
  // Why a file did not load is in the output alone.
  const isUntold = told.some(({ message }) => /^(\W*(test )?failed\b.*)?$/is.test(message));
  const more = isUntold && failure?.output ? `\n\nThe check printed:\n${failure.output}` : '';
  return { stage: 'check', command, reason, tests, output: describeTests(told) + more, printed: failure?.printed };
}
