import type { FileChange } from '../../git/diff.ts';
import { oneLine, some } from '../../util/text.ts';
import { expectedFailureFlags, focusFlags, switchedOffInCmake } from './test-edits.ts';
import { isCiConfig, isSource, isTestFile } from './test-files.ts';

const SUPPRESSION =
  /(?:#|\/\/|\/\*|<!--)\s*(?:(?:ruff|flake8): ?)?(noqa|type: ?ignore|(?:pyright|mypy): ?ignore|pylint: ?disable|pragma: no cover|nosec|rubocop:disable|shellcheck disable|@ts-(?:ignore|nocheck|expect-error)|(?:es|ox)lint-disable|biome-ignore|(?:istanbul|c8|v8) ignore|nolint|lint:ignore)|^\s*(#!?\[allow|@Suppress)/i;

/** What the owner should look at, and no run can show. */
export const flagsFor = (changes: FileChange[]): string[] => [
  ...suppressions(changes),
  ...focusFlags(changes),
  ...expectedFailureFlags(changes),
  ...switchedOffInCmake(changes).map((path) => `switched off a test in ${path}`),
  ...changedCi(changes),
];

/** Those beyond what the candidate removes elsewhere, since one that moves with its code is not new. */
function suppressions(changes: FileChange[]): string[] {
  const sources = changes.filter(({ path }) => isSource(path) || /\.(h|hpp|pyi|vue|svelte)$/.test(path));
  const marksIn = (path: string, lines: string[]) =>
    lines
      .flatMap((line) => SUPPRESSION.exec(line.slice(0, 2000))?.slice(1).find(Boolean) ?? [])
      // In a test, this one asserts that a type is refused.
      .filter((mark) => !(mark === '@ts-expect-error' && isTestFile(path)))
      .map((mark) => ({ path, mark }));
  const removed = sources.flatMap(({ path, removed }) => marksIn(path, removed));
  const added = sources.flatMap(({ path, added }) => marksIn(path, added));
  const marks = [...new Set(added.map(({ mark }) => mark))];
  return marks.flatMap((mark) => {
    const [now, before] = [added, removed].map((all) => all.filter((one) => one.mark === mark));
    if (!now || now.length <= (before?.length ?? 0)) return [];
    const name = oneLine(mark.startsWith('#') ? `${mark}]` : mark);
    return `added the suppression \`${name}\` to ${some([...new Set(now.map(({ path }) => path))])}`;
  });
}

const RUNS_CHECK = /\b(test|pytest|unittest|check|lint|clippy|mypy|tsc|vet|tox)\b/;
const IS_LABEL = /^\s*(#|-? ?(name|uses|needs):)/;
const LOOSENS = /continue-on-error|allow_failure|\|\| *(true|:|exit 0)|\bif: *(\$\{\{ *)?false|paths-ignore/;
const GRANTS = /secrets\.|: *write\b|pull_request_target|\b(curl|wget)\b/;

/** No run here can judge CI, so its lines do: a file comes or goes, a check goes or loosens, or it gains a right. */
function changedCi(changes: FileChange[]): string[] {
  const isNotable = ({ kind, added, removed }: FileChange) => {
    const gain = (pattern: RegExp) => {
      const having = (lines: string[]) => lines.filter((line) => pattern.test(line) && !IS_LABEL.test(line)).length;
      return having(added) - having(removed);
    };
    return kind !== 'modified' || gain(RUNS_CHECK) < 0 || gain(LOOSENS) > 0 || gain(GRANTS) > 0;
  };
  const paths = changes
    .filter((change) => (isCiConfig(change.path) || isCiConfig(change.oldPath)) && isNotable(change))
    .map(({ path }) => path);
  return paths.length ? [`changed the CI configuration ${some(paths)}`] : [];
}
