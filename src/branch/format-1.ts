import { existsSync } from 'node:fs';
import { runRepositoryFolder } from '../git/layout.ts';
import { Repository } from '../git/repository.ts';
import type { Project } from '../project/project.ts';
import { editsBetween, storeEdit } from '../records/edits.ts';
import { eventsOf, type RunEvent } from '../state/events.ts';
import type { RunRecord } from '../state/journal.ts';

/** A run of format 1 has its notes and skills on its branch. This gives the event that moves them into its records. */
export async function upgradeOf({ root, checkout, planFile }: Project, run: RunRecord): Promise<RunEvent | undefined> {
  const { folder, state, events } = run;
  if (events[0]?.v !== 1 || eventsOf(events, 'records_changed').some(({ why }) => why === 'upgraded')) return undefined;
  const own = runRepositoryFolder(root, state.id);
  const repository = existsSync(own) ? new Repository(own, checkout.author, checkout.prefix) : checkout;
  const find = (commit: string) => repository.resolve(`${commit}^{commit}`);
  const { base, ownerHead, tip, published = ownerHead } = state;
  const snapshot = eventsOf(events, 'tip_moved').findLast(({ owner }) => owner?.snapshot)?.owner?.snapshot ?? base;
  const [from, to] = [(await find(snapshot)) ?? (await find(ownerHead)), (await find(tip)) ?? (await find(published))];
  const edits = from && to ? await editsBetween(repository, { from, to, planFile }) : [];
  return { type: 'records_changed', why: 'upgraded', records: edits.map((edit) => storeEdit(folder, edit)) };
}
