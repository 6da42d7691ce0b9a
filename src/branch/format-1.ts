import { existsSync } from 'node:fs';
import { runRepositoryFolder } from '../git/layout.ts';
import { Repository } from '../git/repository.ts';
import type { Project } from '../project/project.ts';
import { editsBetween, storeEdit } from '../records/edits.ts';
import { eventsOf, type RunEvent } from '../state/events.ts';
import type { RunRecord } from '../state/journal.ts';

/** A run of format 1 has its notes and skills in its commits. These events move them into its records. */
export async function upgradeOf({ root, checkout, planFile }: Project, run: RunRecord): Promise<RunEvent[]> {
  const { folder, state, events } = run;
  if (events[0]?.v !== 1) return [];
  const own = runRepositoryFolder(root, state.id);
  const repository = existsSync(own) ? new Repository(own, checkout.author, checkout.prefix) : checkout;
  const find = (commit: string) => repository.resolve(`${commit}^{commit}`);
  const between = async (from: string | undefined, to: string | undefined) =>
    (from && to ? await editsBetween(repository, { from, to, planFile }) : []).map((edit) => storeEdit(folder, edit));

  const upgrades: RunEvent[] = [];
  for (const [key, { carry, failures }] of state.work) {
    if (!carry || carry.records) continue;
    const records = await between(await find(`${carry.commit}^`), carry.commit);
    upgrades.push({ type: 'work_inherited', tasks: [{ key, failures, carry: { ...carry, records } }], holds: [] });
  }
  if (eventsOf(events, 'records_changed').some(({ why }) => why === 'upgraded')) return upgrades;
  const { base, ownerHead, tip, published = ownerHead } = state;
  const snapshot = eventsOf(events, 'tip_moved').findLast(({ owner }) => owner?.snapshot)?.owner?.snapshot ?? base;
  const records = await between(
    (await find(snapshot)) ?? (await find(ownerHead)),
    (await find(tip)) ?? (await find(published)),
  );
  return [...upgrades, { type: 'records_changed', why: 'upgraded', records }];
}
