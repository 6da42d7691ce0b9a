import type { Checkout } from '../git/checkout.ts';
import { GitFailed } from '../git/git.ts';
import { beforeRef, parkedRef } from '../git/refs.ts';
import type { RunRepository } from '../git/run-repository.ts';
import type { Move, RunEvent } from '../state/events.ts';
import type { Journal } from '../state/journal.ts';
import { KelixError } from '../util/errors.ts';
import { type Owner, readOwner, tipOf } from './owner.ts';

/** The branch is not where it was read, or is checked out. */
export class CannotMove extends KelixError {}

/** The one way in which a branch moves. If the command is killed, `outcomeOf` tells the next one how far it came. */
export async function move(journal: Journal, intent: Move, apply: () => Promise<unknown>): Promise<void> {
  journal.emit({ type: 'moving', ...intent });
  try {
    await apply();
  } catch (error) {
    if (error instanceof GitFailed) journal.emit({ type: 'move_abandoned' });
    throw error;
  }
  journal.emit(intent.result);
}

/** What the journal lacks of a move that was under way. */
export async function outcomeOf(checkout: Checkout, owner: Owner, intent: Move): Promise<RunEvent> {
  const { branch, from, to, kept, result } = intent;
  const tip = branch === null ? owner.head : tipOf(owner, branch);
  const hasMoved = kept ? owner.refs.has(kept) : tip && tip !== from && (await checkout.isAncestor(to, tip));
  return hasMoved || tip === to ? result : { type: 'move_abandoned' };
}

/** Moves the run's branch. Unless that is forward, `old` is the commit to keep under a ref. */
export async function moveRunBranch(
  { repository, journal }: { repository: RunRepository; journal: Journal },
  { old, ...intent }: Pick<Move, 'from' | 'to' | 'result'> & { old?: string },
): Promise<void> {
  const { source } = repository;
  const { id, branch } = journal.state;
  const { from, to } = intent;
  await repository.copyToOwner(to, ...(old ? [old] : []));
  const owner = await readOwner(source);
  requireMovable(owner, branch, from);
  const kept = old && `${beforeRef(id)}/${Date.now()}`;
  const input = [
    from ? `update refs/heads/${branch} ${to} ${from}` : `create refs/heads/${branch} ${to}`,
    ...(kept ? [`create ${kept} ${old}`] : []),
    ...(owner.refs.has(parkedRef(id)) ? [`delete ${parkedRef(id)}`] : []),
  ];
  const update = () => source.git(['update-ref', '-m', 'kelix', '--stdin'], { input: `${input.join('\n')}\n` });
  await move(journal, { ...intent, branch, kept }, update).catch(async (error) => {
    if (error instanceof GitFailed) requireMovable(await readOwner(source), branch, from);
    throw error;
  });
}

export function requireMovable(owner: Owner, branch: string, from: string | undefined): void {
  if (tipOf(owner, branch) !== from)
    throw new CannotMove(`${branch} has moved meanwhile, so nothing was changed. Try again.`, 1);
  if (owner.branches.get(branch)?.isCheckedOut)
    throw new CannotMove(
      `${branch} is checked out, so its commits cannot be replaced. Switch to another branch first.`,
      1,
    );
}
