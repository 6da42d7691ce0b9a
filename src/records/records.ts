import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isRuntimePath, PATHS } from '../config/paths.ts';
import { ownerFilePaths, snapshotOwnerFiles } from '../git/owner-files.ts';
import type { FileEdits, NewFile, TreeEntry } from '../git/repository.ts';
import type { RunRepository } from '../git/run-repository.ts';
import { AGENT_EMAIL } from '../sandbox/environment.ts';
import type { RecordEdit } from '../state/events.ts';
import type { RunRecord } from '../state/journal.ts';
import { type FileEdit, loadEdit, storeEdit } from './edits.ts';
import { applyEdit } from './merge.ts';

/** Kelix's files by path. Null is a file that the run has deleted. */
export type RecordFiles = Map<string, NewFile | null>;

type Run = Pick<RunRecord, 'folder' | 'state'>;

/** Kelix's text as a run has it: the owner's .kelix files, read once, with the run's edits laid over them. */
export class Records {
  /** The owner's commit with their .kelix files as they stood on disk. It holds nothing of an agent's. */
  readonly snapshot: string;
  readonly #repository: RunRepository;
  readonly #run: Run;
  readonly #owners: Map<string, Buffer>;
  /** What the snapshot has under .kelix/. */
  readonly #entries: Map<string, TreeEntry>;

  private constructor(
    repository: RunRepository,
    run: Run,
    snapshot: string,
    owners: Map<string, Buffer>,
    entries: Map<string, TreeEntry>,
  ) {
    this.snapshot = snapshot;
    this.#entries = entries;
    this.#repository = repository;
    this.#run = run;
    this.#owners = owners;
  }

  static async read(repository: RunRepository, run: Run): Promise<Records> {
    const { source } = repository;
    const paths = await ownerFilePaths(source, [...run.state.records.keys()]);
    const snapshot = await snapshotOwnerFiles(
      repository,
      run.state.isAuto ? run.state.base : await source.head(),
      paths,
    );
    const owners = new Map(paths.map((path) => [path, readFileSync(join(source.root, path))]));
    return new Records(repository, run, snapshot, owners, await repository.entries(snapshot, [PATHS.kelix]));
  }

  /** The files that the run has edited. `more` are edits that have not landed. */
  edited(more: FileEdit[] = []): RecordFiles {
    const files: RecordFiles = new Map();
    const own = [...this.#run.state.records.values()].map((edit) => loadEdit(this.#run.folder, edit));
    for (const edit of [...own, ...more]) {
      const { path, executable } = edit;
      const bytes = applyEdit(files.has(path) ? files.get(path)?.bytes : this.#owners.get(path), edit);
      files.set(path, bytes ? { bytes, executable } : null);
    }
    return files;
  }

  /** Saves what these edits make of the run's files. They count once the journal has the result. */
  store(edits: FileEdit[]): RecordEdit[] {
    const files = this.edited(edits);
    return edits.map(({ path, executable }) =>
      storeEdit(this.#run.folder, { path, before: this.#owners.get(path), after: files.get(path)?.bytes, executable }),
    );
  }

  /** A commit on top of `commit`, on no branch, in which .kelix/ is the owner's with these files laid over it. */
  async layOver(commit: string, files: RecordFiles): Promise<string> {
    const repository = this.#repository;
    const have = await repository.entries(commit, [PATHS.kelix]);
    const edits: FileEdits = new Map(this.#entries);
    for (const path of have.keys()) if (!edits.has(path) && !isRuntimePath(path)) edits.set(path, null);
    for (const [path, file] of files) edits.set(path, file && (await repository.withLineEndRules(path, file)));
    // No check has seen it, so it bears the mark by which an agent's commits are kept off the owner's branches.
    const author = { name: 'Kelix', email: AGENT_EMAIL };
    return repository.commit({ parents: [commit], message: 'kelix: the backlog and notes', files: edits, author });
  }
}
