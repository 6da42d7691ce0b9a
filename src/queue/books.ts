import type { TaskChange } from '../backlog/overlay.ts';
import type { FileEdits } from '../git/repository.ts';
import type { RunRepository } from '../git/run-repository.ts';

/** The content of the files that the runner writes, once these changes have been made. */
export type RunnerFiles = (changes: TaskChange[]) => Map<string, Buffer>;

/** Knows whether the runner's files on the tip are up to date, without asking git each time. */
export class Books {
  readonly #repository: RunRepository;
  #onTip: Map<string, Buffer> | undefined;

  constructor(repository: RunRepository) {
    this.#repository = repository;
  }

  areOnTip(files: Map<string, Buffer>): boolean {
    return [...files].every(([path, bytes]) => this.#onTip?.get(path)?.equals(bytes));
  }

  /** Undefined if what the tip holds is not known. */
  remember(files: Map<string, Buffer> | undefined): void {
    this.#onTip = files;
  }

  async asEdits(files: Map<string, Buffer>): Promise<FileEdits> {
    const edits: FileEdits = new Map(files);
    for (const [path, bytes] of files) {
      if (!bytes.includes('\r')) continue;
      // The repository's line-ending rules decide what is stored.
      const { root } = this.#repository.source;
      const { text } = await this.#repository.git(['hash-object', '-w', '--stdin', `--path=${path}`], {
        cwd: root,
        env: { GIT_WORK_TREE: root },
        input: bytes,
      });
      edits.set(path, { mode: '100644', id: text });
    }
    return edits;
  }
}
