import type { Config } from '../../config/schema.ts';
import type { FileChange } from '../../git/diff.ts';
import type { Repository } from '../../git/repository.ts';
import type { Reason } from '../../state/events.ts';
import { MB } from '../../util/files.ts';
import { shellQuote } from '../../util/text.ts';
import { type Part, partsOf } from '../proof/parts.ts';
import { hasTestName, isSource, isTestFile } from '../rules/test-files.ts';
import { sensitiveIn } from '../sensitive.ts';
import { type ChangedFile, type ChangeKind, chooseMutants, type Mutant } from './choose.ts';

/** What is known of a task's work so far, with all its commits taken as one change. */
export interface MutantFacts {
  /** False if the owner wants none. */
  isOn: boolean;
  mutants: (Mutant & { code: string })[];
  /** The code and the settings that it changes. */
  files: { path: string; kind: ChangeKind | 'settings' }[];
  /** The functions that it only takes statements from, beside other changes to their file. */
  shortened: string[];
  /** `verify.test_files`, and the test files that it changes. */
  testFiles?: string;
  ownTests: string[];
  codeLines: number;
  sensitive: Reason[];
}

interface Span {
  config: Config;
  /** The commit before the task's first, and the changes since that are its own. */
  before: string;
  commit: string;
  changes: FileChange[];
  hasChecks: boolean;
}

const USUAL_MUTANTS = 8;
const MOST_READ = 200;
const COMMENT = /^\s*(#(?!!)|\/\/|--\s|$)/;

export async function planMutants(repository: Repository, span: Span): Promise<MutantFacts> {
  const { config, before, commit, changes, hasChecks } = span;
  const { verify, review } = config;
  const parts = await partsOf(repository, { before, commit, changes, isNamed: () => false });
  const sensitive = await sensitiveIn(repository, { before, commit, changes, read: review.read });
  const judged = parts.filter(
    ({ kind, change }) => kind !== 'docs' && kind !== 'test' && !sensitive.lists.includes(change.path),
  );
  const code = judged.filter(({ kind }) => kind === 'code').map(({ change }) => change);
  const texts: ChangedFile[] = [];
  for (const one of code.filter(isReadable).slice(0, MOST_READ)) texts.push(await textsOf(repository, span, one));
  const most = hasChecks ? (verify.mutants ?? (verify.proof === 'off' ? 0 : USUAL_MUTANTS)) : 0;
  const { mutants, kinds, shortened } = await chooseMutants(texts, most);
  const lineOf = ({ path, line }: Mutant) => texts.find((one) => one.path === path)?.after.split('\n')[line - 1] ?? '';
  return {
    isOn: most > 0,
    mutants: mutants.map((mutant) => ({ ...mutant, code: lineOf(mutant).trim().slice(0, 300) })),
    files: judged.map((part) => ({ path: part.change.path, kind: kindOfPart(part, kinds) })),
    shortened,
    testFiles: verify.test_files,
    ownTests: testsAmong(parts),
    codeLines: code.reduce((sum, { added, removed }) => sum + added.length + removed.length, 0),
    sensitive: sensitive.reasons,
  };
}

/** `verify.test_files` for these paths. */
export const runningOnly = (testFiles: string, paths: string[]): string =>
  testFiles.replaceAll('{files}', () => paths.map((path) => shellQuote(path.replace(/^-/, './-'))).join(' '));

const isReadable = ({ path, mode, oldMode, added }: FileChange): boolean =>
  (isSource(path) || /\.(h|hh|hpp|cxx)$/.test(path)) &&
  [mode, oldMode].every((one) => /^(100|000)/.test(one)) &&
  added.join('').length < MB;

async function textsOf(repository: Repository, span: Span, { path, oldPath }: FileChange) {
  const [before = '', after = ''] = [
    await repository.read(span.before, oldPath),
    await repository.read(span.commit, path),
  ];
  return { path, before, after };
}

function kindOfPart({ kind, change }: Part, kinds: Map<string, ChangeKind>): MutantFacts['files'][number]['kind'] {
  const { path, added, removed } = change;
  const parsed = kinds.get(path) ?? 'unparsed';
  if (kind === 'config' || (parsed === 'unparsed' && !isSource(path))) return 'settings';
  const lines = [...added, ...removed];
  if (lines.length === 0) return 'other';
  return parsed === 'unparsed' && lines.every((line) => COMMENT.test(line)) ? 'inert' : parsed;
}

/** A file among the tests that has no test's name is a helper, unless no file has one. */
function testsAmong(parts: Part[]): string[] {
  const tests = parts.flatMap(({ change: { kind, path } }) => (kind !== 'deleted' && isTestFile(path) ? path : []));
  return [...new Set(tests.some(hasTestName) ? tests.filter(hasTestName) : tests)];
}
