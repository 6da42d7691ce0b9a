import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { projectAt } from '../config/ecosystems/files.ts';
import { junitAdvice } from '../config/ecosystems/junit.ts';
import { column } from '../config/ecosystems/table.ts';
import type { Config } from '../config/schema.ts';
import type { Checkout } from '../git/checkout.ts';
import { splitZ } from '../git/git.ts';
import { gistWithLog, HINT, withLog } from '../util/excerpt.ts';
import { findExecutable, isWithin } from '../util/files.ts';
import { type Failure, saidIn } from './job.ts';

const FIXES = {
  setup: 'Fix it, or [worktree] setup.',
  service: 'Fix it, or [verify] services.',
  cluster: 'See whether they take more memory than the workers have.',
  check: 'If it passes in your checkout, commit what it needs, or add that to [worktree] setup or copy.',
};

/** Why the owner's own commit fails on a clean checkout: a line with the cause, and then the excerpt. */
export async function explainFailure(
  checkout: Checkout,
  config: Config,
  failure: Failure,
  log: string,
  known?: string,
): Promise<string> {
  const cause =
    missingTool(failure) ??
    known ??
    (await siblingFolder(checkout, config, failure)) ??
    aboutReports(checkout, config, failure);
  const output = failure.output.split('\n').filter((line) => !(cause && line.startsWith(HINT)));
  return withLog([`${failure.reason}. ${cause ?? FIXES[failure.stage]}`, ...output].join('\n').trimEnd(), log);
}

/** An explanation with only the telling lines of its output, for a terminal. */
export function inBrief(explanation: string): string {
  const [cause = '', ...output] = explanation.split('\n');
  return `${cause}\n${gistWithLog(output.join('\n'), 10)}`.trimEnd();
}

function aboutReports({ root }: Checkout, { verify }: Config, { ofReport, tests }: Failure): string | undefined {
  if (ofReport) return 'Have a check write it, or mend [verify] junit.';
  if (!tests?.length || verify.known_failures) return undefined;
  const advice = verify.junit.length
    ? 'set [verify] known_failures = true.'
    : junitAdvice(projectAt(root), verify.commands);
  return `${FIXES.check} If these tests always fail, ${advice}`;
}

const NOT_FOUND =
  /([\w.+-]+): (?:command )?not found$|env: ['‘]?([\w.+-]+)['’]?: No such file|make(?:\[\d+\])?: ([\w.+-]+): No such file/gm;

export function missingTool(failure: Pick<Failure, 'output' | 'printed'>): string | undefined {
  const names = [...saidIn(failure).matchAll(NOT_FOUND)].map(([, ...groups]) => groups.find(Boolean) ?? '');
  const tool = names.find((name) => !findExecutable(name));
  return tool && `The program ${tool} is not on PATH. Install it, or have [worktree] setup install it.`;
}

/** A worktree has no neighbours, so a path that leaves the repository finds nothing there. */
async function siblingFolder(checkout: Checkout, { verify, worktree }: Config, failure: Failure) {
  const specs = column('manifests').map((name) => `:(glob)**/${name}`);
  const manifests = splitZ((await checkout.git(['ls-files', '-z', '--', ...specs])).text).map(checkout.fromRoot);
  const project = projectAt(checkout.root);
  const places = [
    ...manifests.map((path) => ({ who: path, folder: dirname(path), text: project.read(path) })),
    { who: 'Your config', folder: '.', text: [...verify.commands, ...(worktree.setup ?? [])].join('\n') },
    { who: 'It', folder: '.', text: saidIn(failure) },
  ];
  for (const { who, folder, text } of places) {
    const leadsOut = (path: string) => {
      const full = resolve(join(checkout.root, folder), path);
      return !isWithin(checkout.top, full) && existsSync(full);
    };
    const path = text.match(/(?<![\w./])(\.\.\/)+\w[\w.@-]*/g)?.find(leadsOut);
    if (path)
      return `${who} needs ${path}, which is outside the repository, and so in no clone of it. Make it a submodule, or depend on a published version.`;
  }
  return undefined;
}
