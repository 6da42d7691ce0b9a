import type { ProjectFiles } from './files.ts';
import { hookSteps, isSameCommand } from './hook-steps.ts';
import { column, ECOSYSTEMS, type Ecosystem } from './table.ts';

const ecosystemsOf = (project: ProjectFiles): Ecosystem[] =>
  ECOSYSTEMS.filter((row) => row.isUsed(project)).filter(
    (row, at, used) => used.findIndex(({ language }) => language === row.language) === at,
  );

/** The commands that install what these checks need. */
export const detectSetup = (project: ProjectFiles, checks: string[]): string[] =>
  ecosystemsOf(project)
    .filter(({ neededBy }) => !neededBy || checks.some((check) => neededBy.test(check)))
    .flatMap((row) => row.setup?.(project) ?? []);

/** A Makefile mostly calls the tool of another row, so it counts only where there is none. */
export function detectChecks(project: ProjectFiles): string[] {
  const found = ecosystemsOf(project).filter((row) => row.checks(project).length > 0);
  return found.filter(({ name }) => name !== 'Make' || found.length === 1).flatMap((row) => row.checks(project));
}

/** What the project runs besides these tests. Here too a Makefile counts only where there is nothing else. */
export function detectLinters(project: ProjectFiles, tests: string[]): string[] {
  const rows = ecosystemsOf(project);
  const of = (isMake: boolean) =>
    rows.flatMap((row) => ((row.name === 'Make') === isMake && row.linters?.(project)) || []);
  const found = [
    ...(of(false).length ? of(false) : of(true)),
    ...hookSteps(project).flatMap(({ command }) => command ?? []),
  ];
  return found.filter((one, at) => ![...tests, ...found.slice(0, at)].some((other) => isSameCommand(one, other)));
}

export const detectKeep = (project: ProjectFiles): string[] => column('keep', ecosystemsOf(project));

const EDITORS = ['.DS_Store', 'Thumbs.db', '.*.sw[op]', 'nohup.out'];

/** Ignore rules for what is never work. Those with a leading slash start at the project's root. */
export const litterOf = (project: ProjectFiles): string[] => [
  ...EDITORS,
  ...column('litter'),
  ...column('output', ecosystemsOf(project)),
];
