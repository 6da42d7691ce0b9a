import { join } from 'node:path';
import type { Checkout } from '../git/checkout.ts';
import { namesIn, readIfThere } from '../util/files.ts';

export interface Branch {
  tip: string;
  /** Such as "origin/main". */
  upstream?: string;
  /** In any worktree, also while it is rebased or bisected there. */
  isCheckedOut: boolean;
}

/** The owner's repository at one moment. */
export interface Owner {
  /** Null on a detached HEAD. */
  branch: string | null;
  /** Undefined before the first commit. */
  head: string | undefined;
  branches: Map<string, Branch>;
  /** The commit of each ref under refs/kelix/. */
  refs: Map<string, string>;
}

const FORMAT = '%(refname) %(objectname) %(upstream:short) %(if)%(worktreepath)%(then)out%(end) %(HEAD)';

export async function readOwner(checkout: Checkout): Promise<Owner> {
  const { text } = await checkout.git(['for-each-ref', `--format=${FORMAT}`, 'refs/heads', 'refs/kelix']);
  const owner: Owner = { branch: null, head: undefined, branches: new Map(), refs: new Map() };
  const busy = busyBranches(checkout);
  for (const row of text.match(/.+/g) ?? []) {
    const [ref = '', tip = '', upstream, out, current] = row.split(' ');
    const name = shortName(ref);
    if (name === ref) owner.refs.set(ref, tip);
    else owner.branches.set(name, { tip, upstream: upstream || undefined, isCheckedOut: !!out || busy.includes(name) });
    if (current) Object.assign(owner, { branch: name, head: tip });
  }
  return owner.head ? owner : { ...owner, branch: await checkout.branch(), head: await checkout.resolve('HEAD') };
}

export const tipOf = ({ branches }: Owner, branch: string | null): string | undefined =>
  branch === null ? undefined : branches.get(branch)?.tip;

/** One `git branch -m`. `now` is what that branch is called by now, and `at` is in epoch seconds. */
export interface Rename {
  before: string;
  now: string;
  at: number;
}

/** Oldest first. */
export async function readRenames(checkout: Checkout): Promise<Rename[]> {
  const format = ['--no-show-signature', '--date=unix', '--format=%gD %gs'];
  const log = ['log', '--walk-reflogs', ...format, '--grep-reflog=^Branch: renamed', '--branches', '--'];
  const { text } = await checkout.git(log, { accept: [128] });
  return [...text.matchAll(/^(\S+)@\{(\d+)\} Branch: renamed (\S+) to/gm)]
    .map(([, now = '', at, before = '']) => ({ before: shortName(before), now: shortName(now), at: Number(at) }))
    .sort((a, b) => a.at - b.at);
}

const shortName = (ref: string) => ref.replace(/^refs\/heads\//, '');

/** During a rebase or a bisect git lists no worktree for the branch. */
function busyBranches({ commonDir }: Checkout): string[] {
  const linked = namesIn(join(commonDir, 'worktrees')).map((name) => join(commonDir, 'worktrees', name));
  return [commonDir, ...linked].flatMap((folder) =>
    ['rebase-merge/head-name', 'rebase-apply/head-name', 'BISECT_START'].map((name) =>
      shortName(readIfThere(join(folder, name))?.trim() ?? ''),
    ),
  );
}
