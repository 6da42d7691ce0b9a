import type { RunRepository } from '../../git/run-repository.ts';
import type { Queue } from '../../queue/queue.ts';
import type { LiveBacklog } from '../../records/live-backlog.ts';
import type { Records } from '../../records/records.ts';
import type { Journal } from '../../state/journal.ts';
import { gist, indent } from '../../util/text.ts';

interface RecordsCommitParts {
  repository: RunRepository;
  journal: Journal;
  backlog: LiveBacklog;
  records: Records;
  queue: Queue;
}

/** When a night ends, Kelix's text lands as one commit that is checked like any other, or it is left out. */
export class RecordsCommit {
  readonly #parts: RecordsCommitParts;

  constructor(parts: RecordsCommitParts) {
    this.#parts = parts;
  }

  async land(): Promise<void> {
    const { repository, journal, backlog, records, queue } = this.#parts;
    await queue.takeInOwner();
    if (journal.state.recordsLeftOut !== 'yes') return;
    const { tip } = journal.state;
    const source = await records.layOver(tip, new Map([...records.edited(), ...backlog.files('owner')]));
    const changed = await repository.changedPaths(tip, source);
    const paths = await repository.withoutIgnored(tip, changed);
    const complete = paths.length === changed.length;
    if (paths.length === 0)
      return complete ? journal.emit({ type: 'records_landed', commit: tip, complete }) : undefined;
    const refusal = await queue.submit({ kind: 'records', source, paths, complete });
    // A tip that is red without them has been reported as that.
    if (!refusal || refusal.kind === 'interrupted' || journal.state.health?.ok === false) return;
    const detail = refusal.output ? `\n${indent(gist(refusal.output, 3))}` : '';
    journal.emit({
      type: 'warning',
      message: `The backlog and Kelix's notes were left off the branch, since with them ${refusal.reason}. \`kelix merge\` still brings yours up to date, uncommitted.${detail}`,
    });
  }
}
