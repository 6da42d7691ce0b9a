import type { OpenRun } from '../../branch/open-run.ts';
import { recordsToLand } from '../../branch/records-commit.ts';
import type { Queue } from '../../queue/queue.ts';
import { gist } from '../../util/excerpt.ts';
import { indent } from '../../util/text.ts';

/** When a night ends, Kelix's text lands as one commit that is checked like any other, or it is left out. */
export async function landRecords(run: OpenRun, queue: Queue): Promise<void> {
  const { journal } = run;
  await queue.takeInOwner();
  const records = await recordsToLand(run);
  const refusal = records && (await queue.submit({ kind: 'records', ...records }));
  // A tip that is red without them has been reported as that.
  if (!refusal || refusal.kind === 'interrupted' || journal.state.health?.ok === false) return;
  const detail = refusal.output ? `\n${indent(gist(refusal.output, 3))}` : '';
  journal.emit({
    type: 'warning',
    message: `The backlog and Kelix's notes were left off the branch, since with them ${refusal.reason}. \`kelix merge\` still brings yours up to date, uncommitted.${detail}`,
  });
}
