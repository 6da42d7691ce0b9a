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

/** What each branch that `git branch -m` has renamed is called now, by its former names. */
export async function readRenames(checkout: Checkout): Promise<Map<string, string>> {
  const log = ['log', '--walk-reflogs', '--no-show-signature', '--format=%gD %gs', '--grep-reflog=^Branch: renamed'];
  const { text } = await checkout.git([...log, '--branches', '--'], { accept: [128] });
  const rows = [...text.matchAll(/^(\S+)@\{[^}]*\} Branch: renamed (\S+) to/gm)].reverse();
  return new Map(rows.map(([, now = '', before = '']) => [shortName(before), shortName(now)]));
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
