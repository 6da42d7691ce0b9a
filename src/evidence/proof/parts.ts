import type { FileChange } from '../../git/diff.ts';
import type { Repository } from '../../git/repository.ts';
import { kindOf } from '../rules/test-files.ts';
import { mixedFile } from './mixed-files.ts';

/** One changed file, as tests or as code. A file that holds both is two parts. */
export interface Part {
  kind: ReturnType<typeof kindOf>;
  change: FileChange;
  /** For a file that holds both: its new code with the earlier tests, and its old code with the new ones. */
  mixed?: { withEarlierTests: string; withOldCode: string };
}

interface Span {
  before: string;
  commit: string;
  changes: FileChange[];
  /** Whether a task's `verify:` has this path as a test or a script. */
  isNamed(path: string): boolean;
}

export const isTests = ({ kind }: Part): boolean => kind === 'test' || kind === 'config';

export async function partsOf(repository: Repository, span: Span): Promise<Part[]> {
  const parts: Part[] = [];
  for (const change of span.changes) parts.push(...(await partsOfFile(repository, change, span)));
  return parts;
}

async function partsOfFile(repository: Repository, change: FileChange, span: Span): Promise<Part[]> {
  const kinds = [change.oldPath, change.path].map((path) => (span.isNamed(path) ? 'test' : kindOf(path)));
  const kind = (['config', 'test', 'code'] as const).find((one) => kinds.includes(one)) ?? 'docs';
  const file = kind === 'code' && change.kind === 'modified' && mixedFile(change.path);
  if (!file) return [{ kind, change }];
  const [old = '', now = ''] = await Promise.all(
    [span.before, span.commit].map((at) => repository.read(at, change.path)),
  );
  if (file.testsOf(old) === file.testsOf(now)) return [{ kind, change }];
  const mixed = { withEarlierTests: file.join(now, old), withOldCode: file.join(old, now) };
  const tests = { kind: file.kind, change, mixed };
  return mixed.withOldCode === file.join(now, now) ? [tests] : [tests, { kind, change }];
}
