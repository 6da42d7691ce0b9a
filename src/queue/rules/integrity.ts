import { posix } from 'node:path';
import { parsePackageJson } from '../../config/ecosystems/project.ts';
import { isKelixPath, PATHS } from '../../config/paths.ts';
import { type FileChange, LINK_MODE, SUBMODULE_MODE } from '../../git/diff.ts';
import { count } from '../../util/text.ts';
import type { CheckScripts } from './scripts.ts';
import { countMarkers, isRunnerConfig, isTestFile, staysATest } from './test-files.ts';

export interface Violation {
  path: string;
  reason: string;
}

export interface Rules {
  /** The project's folder in the repository. */
  prefix: string;
  /** The prompt file and `verify.protect`. */
  isProtected: (path: string) => boolean;
  /** The `allow:` note of the owner's task. */
  isAllowed: (path: string) => boolean;
  scripts: CheckScripts;
  /** What the task's own `verify:` executes. */
  taskScripts: Set<string>;
  /** The candidate's version of each package.json in `scripts` that it changed. */
  manifests: Map<string, string | undefined>;
}

const OWNERS_FILES: string[] = [PATHS.config, 'kelix.toml', PATHS.fleet, PATHS.roadmap, '.kelix/.gitignore'];

/** What a candidate may not do, and what the owner should merely look at. */
export function checkIntegrity(changes: FileChange[], rules: Rules): { violations: Violation[]; flags: string[] } {
  const violations: Violation[] = [];
  const flags: string[] = [];
  for (const change of changes) {
    const paths = [...new Set([change.oldPath, change.path])];
    const reason =
      impossible(change) ??
      paths.map((path) => (rules.isAllowed(path) ? undefined : forbidden(change, path, rules))).find(Boolean);
    if (reason) violations.push(...paths.map((path) => ({ path, reason })));
    else if (!paths.some(rules.isAllowed)) flags.push(...suspicious(change, rules));
  }
  return { violations, flags };
}

function impossible({ path, mode, oldMode }: FileChange): string | undefined {
  return mode === SUBMODULE_MODE || oldMode === SUBMODULE_MODE
    ? `it changes the submodule ${path}, which is read-only in a run`
    : undefined;
}

/** The first rule that the change breaks at this path, which is its old or its new one. */
const forbidden = (change: FileChange, path: string, rules: Rules): string | undefined =>
  checkProtected(change, path, rules) ??
  checkVerifyScripts(change, path, rules) ??
  checkLink(change, path, rules) ??
  checkTests(change, path);

function checkProtected(change: FileChange, path: string, rules: Rules): string | undefined {
  // On a file system that ignores case, .Kelix/KELIX.toml is the same file.
  const lower = path.toLowerCase();
  if (OWNERS_FILES.includes(lower) || lower.startsWith(`${PATHS.prompts}/`) || rules.isProtected(path))
    return `it changes ${path}, which is protected`;
  if (/^\.\.\/(.*\/)?\.kelix\//.test(lower)) return `it changes ${path}, which belongs to another project's Kelix`;
  if (!isKelixPath(lower)) return undefined;
  if (removesPath(change, path)) return `it deletes ${path}, which belongs to Kelix`;
  if (putsLinkAt(change, path)) return `it puts a link at ${path}, which belongs to Kelix`;
  return undefined;
}

function checkVerifyScripts({ added }: FileChange, path: string, rules: Rules): string | undefined {
  if (rules.scripts.files.has(path)) return `it changes ${path}, which the checks run`;
  const script = changedScript(path, rules);
  if (script) return `it changes the "${script}" script of ${path}, which the checks run`;
  if (/(^|\/)\.npmrc$/.test(path) && added.some((line) => /^\s*(script-shell|node-options)/.test(line)))
    return `it changes how npm runs the checks, in ${path}`;
  return undefined;
}

function checkLink(change: FileChange, path: string, { prefix }: Rules): string | undefined {
  const pointsOutside = putsLinkAt(change, path) && /^(\/|\.\.(\/|$))/.test(linkTarget(change, prefix));
  return pointsOutside ? `it adds ${path}, a link that leads out of the repository` : undefined;
}

function checkTests(change: FileChange, path: string): string | undefined {
  if (change.kind === 'added' || path !== change.oldPath) return undefined;
  const isTest = isTestFile(path);
  const becameLink = putsLinkAt(change, path) && change.oldMode !== LINK_MODE;
  if (isTest && (change.kind === 'deleted' || becameLink)) return `it deletes the test file ${path}`;
  if (isTest && change.kind === 'renamed' && !staysATest(path, change.path))
    return `it renames the test file ${path} to ${change.path}, where it is no longer a test`;
  // Rust keeps its tests inside the source files.
  if ((isTest || path.endsWith('.rs')) && countMarkers(change.added) > countMarkers(change.removed))
    return `it adds a skip or focus marker to ${path}`;
  return undefined;
}

const removesPath = (change: FileChange, path: string): boolean => change.kind === 'deleted' || path !== change.path;

const putsLinkAt = (change: FileChange, path: string): boolean =>
  !removesPath(change, path) && change.mode === LINK_MODE;

function linkTarget({ path, added }: FileChange, prefix: string): string {
  const target = added[0] ?? '';
  return target.startsWith('/') ? target : posix.join(prefix, posix.dirname(path), target);
}

function changedScript(path: string, { scripts, manifests }: Rules): string | undefined {
  const now = parsePackageJson(manifests.get(path))?.scripts ?? {};
  return [...(scripts.packages.get(path) ?? [])].find(([name, script]) => now[name] !== script)?.[0];
}

function suspicious({ kind, path, oldPath, added, removed }: FileChange, rules: Rules): string[] {
  const flags: string[] = [];
  const kept = new Set(added.map((line) => line.trim()));
  const lost = removed.filter((line) => line.trim() && !kept.has(line.trim()));
  const isTestData = /(^|\/)(tests?|__tests__|__snapshots__|testdata)\//.test(oldPath);
  if (lost.length && (isTestFile(oldPath) || isTestData || lost.some((line) => line.includes('#[test]'))))
    flags.push(`removed or changed ${count(lost.length, 'line')} of ${oldPath}`);
  if (isTestFile(oldPath) && kind === 'renamed') flags.push(`moved the test file ${oldPath} to ${path}`);
  if (
    isTestFile(oldPath) &&
    kind === 'modified' &&
    added.some((line) => /^\s*(exit 0|(process|sys)\.exit\(0?\)|return;?\s*$)/.test(line))
  )
    flags.push(`added an early exit to ${path}`);
  const touchesTests =
    /(^|\/)(package\.json|pyproject\.toml|Cargo\.toml)$/.test(path) &&
    kind !== 'added' &&
    [...added, ...lost].some((line) =>
      /"(test|jest|mocha|ava)"\s*:\s*("[^^~\d]|\{)|testPathIgnore|testMatch|testpaths|addopts|pytest\.ini_options|\btest\s*=/.test(
        line,
      ),
    );
  if (isRunnerConfig(path) || touchesTests)
    flags.push(`${kind === 'modified' ? 'changed' : kind} the test or CI configuration ${path}`);
  if (rules.taskScripts.has(oldPath)) flags.push(`changed ${oldPath}, which the task's own verify: runs`);
  return flags;
}
