import { posix } from 'node:path';
import { ECOSYSTEMS } from '../../config/ecosystems/table.ts';

const ANY_LANGUAGE =
  /[._-](test|spec|cy|test-d)\.[a-z]+$|^test[_-].+\.[a-z]+$|[a-z](Tests?|Spec)\.(cs|php|swift)$|\.(bats|feature|t)$/;
export const hasTestName = (path: string): boolean =>
  [ANY_LANGUAGE, ...ECOSYSTEMS.map(({ testNames }) => testNames)].some((names) => names?.test(posix.basename(path)));
const TEST_FOLDER = /(^|\/)([tT]ests?|__tests__|spec|e2e|acceptance|(unit|integration)[_-]?[tT]ests?)\//;
const SOURCE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|scala|cs|php|swift|c|cc|cpp|exs?|sh|bash|lua|pl|dart)$/;
const RUNS_OTHERS = /^(run|all|check|ci|verify)([._-]|$)/;
const TEST_DATA =
  /(^|\/)(test[_-]?(data|files|utils|helpers)|_*(fixtures?|snapshots|mocks)_*|goldens?|expected|cassettes)\/|\.(expected|golden|approved)(\.\w+)?$|\.snap(shot)?$/;
/** A product may well have a module for its snapshots or its fixtures. */
const AMONG_SOURCE = /(^|\/)(src|lib|app|pkg|internal)\/(.*\/)?(fixtures?|snapshots|goldens?|expected|cassettes)\//;
const DOCS = /\.(mdx?|rst|adoc|png|jpe?g|gif|svg)$|(^|\/)(docs?\/|[A-Z_-]+\.txt$)/;
const DOCS_BY_NAME =
  /(^|\/)(LICEN[CS]E|COPY|NOT[EI]|AUTHORS|CHANGE|HISTORY|NEWS|CONTRIBUT|THANKS|TODO|INSTALL)[A-Z_-]*$/;
/** A source file with such a name, as in is_approved.py, is code. */
const GOLDEN = /(^|[/_-])(expected|golden|approved)(\.\w+)?$/;

export const isSource = (path: string): boolean => SOURCE.test(path);

/** `by-name` leaves out the scripts in a test folder that only start the tests. */
export function isTestFile(path: string, how: 'by-name' | 'any' = 'any'): boolean {
  const name = posix.basename(path);
  if (hasTestName(path) && !isCiConfig(path)) return true;
  return TEST_FOLDER.test(path) && isSource(name) && (how === 'any' || !RUNS_OTHERS.test(name));
}

/** Whether a test runner that found the old path can be expected to find the new one. */
export function staysATest(from: string, to: string): boolean {
  const family = (path: string) => posix.extname(path).replace(/^\.[cm]?[jt]sx?$/, '.js');
  const parked =
    /(^|\/)(\.[^/]+|node_modules|_?(disabled|skip(ped)?|old|ignored?|attic|archived?|backup|bak))[/.]|(^|\/)\.[^/]*$/;
  if (family(from) !== family(to) || (parked.test(to) && !parked.test(from))) return false;
  return hasTestName(from) ? hasTestName(to) : isTestFile(to);
}

const RUNNER_CONFIG = [
  /^(vitest|vite|jest|playwright|cypress|karma|ava|eslint|xo|babel)\.(config|workspace|conf|setup)\.\w+$|^setupTests\.\w+$/,
  /^\.(mocharc|nycrc|c8rc|taprc|eslintrc|eslintignore|oxlintrc|prettierignore|npmrc|yarnrc)\b/,
  /^(biome\.jsonc?|tsconfig(\..+)?\.json|bunfig\.toml|pnpm-workspace\.yaml|turbo\.json)$/,
  /^(\.?pytest\.(ini|toml)|conftest\.py|tox\.ini|setup\.cfg|\.coveragerc|\.?ruff\.toml|\.?mypy\.ini|\.flake8|\.?pylintrc)$/,
  /^(\.rspec|\.rubocop\.yml|phpunit\.xml.*|\.golangci\.\w+|\.?clippy\.toml|nextest\.toml)$/,
  /^(\.pre-commit-config\.yaml|\.?lefthook(-local)?\.ya?ml|\.?rustfmt\.toml)$/,
];

/** Settings of a test runner, a linter or a type checker. */
export const isRunnerConfig = (path: string): boolean =>
  RUNNER_CONFIG.some((names) => names.test(posix.basename(path))) || /(^|\/)\.cargo\/config/.test(path);

export const isCiConfig = (path: string): boolean =>
  /(^|\/)(Jenkinsfile|\.gitlab-ci\.yml|\.travis\.yml|azure-pipelines\.yml)$|^(\.\.\/)*\.((github|gitea|forgejo)\/workflows|circleci|ci|buildkite|woodpecker)\//.test(
    path,
  );

/** To proof, a path is tests, their config, or code. Docs are code that no test can be asked for. */
export function kindOf(path: string): 'test' | 'config' | 'docs' | 'code' {
  if (isRunnerConfig(path)) return 'config';
  if (/(^|\/)README[^/]*$/.test(path)) return 'docs';
  if (isTestFile(path) || TEST_FOLDER.test(path)) return 'test';
  if (TEST_DATA.test(path) && !(isSource(path) && AMONG_SOURCE.test(path))) return 'test';
  if (GOLDEN.test(path) && !isSource(path)) return 'test';
  const isDocs = (DOCS.test(path) || DOCS_BY_NAME.test(path)) && !path.endsWith('CODEOWNERS');
  return isDocs && !isSource(path) ? 'docs' : 'code';
}
