import type { FileEdits, Repository } from '../git/repository.ts';
import { decode, encode } from '../util/files.ts';
import type { CheckJob } from './job.ts';

/** The same job, for a commit that has its added files and its mutant. */
export async function withOverlay(repository: Repository, job: CheckJob): Promise<CheckJob> {
  const { added = [], mutant } = job;
  const files: FileEdits = new Map(added.map(({ path, mode, id }) => [path, { mode, id }]));
  if (mutant) {
    const { path, start, end } = mutant;
    const { text, encoding } = decode((await repository.readBytes(job.tree, path)) ?? Buffer.alloc(0));
    const executable = (await repository.entries(job.tree, [path])).get(path)?.mode === '100755';
    files.set(path, {
      bytes: encode({ text: text.slice(0, start) + mutant.text + text.slice(end), encoding }),
      executable,
    });
  }
  if (files.size === 0) return job;
  const commit = await repository.commit({ parents: [job.tree], message: 'to check', files });
  return { ...job, commit, tree: commit };
}
