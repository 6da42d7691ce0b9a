import { lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readBacklog } from '../../backlog/file.ts';
import { overlay } from '../../backlog/overlay.ts';
import { isKelixPath, PATHS } from '../../config/paths.ts';
import type { Checkout } from '../../git/checkout.ts';
import { combine, sameEntry } from '../../git/combine.ts';
import { openRunRepository } from '../../git/layout.ts';
import { snapshotOwnerFiles } from '../../git/owner-files.ts';
import { porcelain } from '../../git/porcelain.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import { Books } from '../../queue/books.ts';
import { RunBranch } from '../../queue/branch.ts';
import type { Journal } from '../../state/journal.ts';
import { parkedRef } from '../../state/merge-state.ts';
import { readInbox } from '../../state/requests.ts';
import { KelixError } from '../../util/errors.ts';
import { encode, remove, writeFile } from '../../util/files.ts';
import { count, some } from '../../util/text.ts';

/** Brings a run's work into the branch that is checked out. Undefined if the run has none. */
export async function mergeRun(
  checkout: Checkout,
  journal: Journal,
  planFile: string,
  squash: boolean,
): Promise<string | undefined> {
  const { state } = journal;
  const repository = await openRunRepository(checkout, state.id);
  const branch = new RunBranch(repository, journal, planFile);
  await branch.adopt();
  await branch.publish();
  if (state.tip === state.owner.head) return undefined;
  const head = await checkout.head();
  const commit = await prepareMerge(repository, journal, head, planFile, squash);
  await moveCheckout(checkout, head, commit, planFile, [
    'merge',
    '--ff-only',
    '--no-overwrite-ignore',
    '--no-autostash',
    commit,
  ]);
  journal.emit({ type: 'merged', commit });
  return commit;
}

async function prepareMerge(
  repository: RunRepository,
  { state, folder }: Journal,
  head: string,
  planFile: string,
  squash: boolean,
): Promise<string> {
  const checkout = repository.source;
  const { tip, branch } = state;
  const { tree, files, conflicts } = await combine(
    repository,
    tip,
    state.owner,
    { head, snapshot: await snapshotOwnerFiles(repository, head) },
    planFile,
  );
  if (conflicts.length) {
    const first = (await checkout.uncommitted()).some(isKelixPath)
      ? 'git add .kelix && git commit -m "Add Kelix\'s files" -- .kelix && '
      : '';
    throw new KelixError(
      `${branch} conflicts with your commits in ${some(conflicts)}. Nothing was changed. Resolve it with \`${first}git merge ${squash ? '--squash ' : ''}${branch}\`.`,
      1,
    );
  }
  // An uncommitted edit to a .kelix file that the run has no version of its own of stays uncommitted.
  const [committed, runs, taken] = await Promise.all(
    [head, tip, state.owner.snapshot].map((commit) => repository.entries(commit, [PATHS.kelix])),
  );
  for (const path of [...files.keys()]) {
    const owners = committed?.get(path);
    if (sameEntry(runs?.get(path), owners) && sameEntry(taken?.get(path), owners)) files.set(path, owners ?? null);
  }
  const backlog = readBacklog(checkout.root, planFile);
  if (backlog) {
    const { text } = overlay(
      backlog,
      state.outcomes,
      readInbox(folder).map(({ change }) => change),
    );
    for (const [path, edit] of await new Books(repository).asEdits(
      new Map([[planFile, encode({ text, encoding: backlog.encoding })]]),
    ))
      files.set(path, edit);
  }
  const draft = await repository.commit({ tree, parents: [tip], message: 'merge', files });
  if (!squash && (await repository.isAncestor(head, tip)) && !(await repository.changedPaths(tip, draft)).length)
    return tip;

  await repository.publish(draft, `+${parkedRef(state.id)}`);
  const { text: log } = await checkout.git([
    'log',
    '--reverse',
    '--no-merges',
    '--no-show-signature',
    '--format=- %s',
    `${head}..${tip}`,
  ]);
  const subjects = log.split('\n').filter((subject) => subject && !subject.startsWith('- kelix: '));
  const title = squash ? `Kelix run ${state.id}: ${count(subjects.length, 'change')}` : `Merge branch '${branch}'`;
  const sign = /^(true|yes|on|1)$/i.test(checkout.settings.get('commit.gpgsign') ?? '') ? ['-S'] : [];
  const identity = checkout.hasIdentity
    ? []
    : [`user.name=${checkout.author.name}`, `user.email=${checkout.author.email}`];
  const parents = (squash ? [head] : [head, tip]).flatMap((parent) => ['-p', parent]);
  const input = `${title}\n\n${subjects.join('\n')}\n\nKelix-Run: ${state.id}\n`;
  const { text: commit } = await checkout.git(['commit-tree', ...sign, ...parents, `${draft}^{tree}`], {
    input,
    settings: identity,
  });
  await checkout.git(['update-ref', '-d', parkedRef(state.id)]);
  return commit;
}

/**
 * Runs a git command that moves the checkout to `commit`. That commit already holds what the owner's uncommitted
 * .kelix files say, so they are replaced first; git would refuse to. If it fails, they are put back.
 */
export async function moveCheckout(
  checkout: Checkout,
  head: string,
  commit: string,
  planFile: string,
  command: string[],
): Promise<void> {
  const [changed, uncommitted] = await Promise.all([checkout.changedPaths(head, commit), checkout.uncommitted()]);
  const isOurs = (path: string) => isKelixPath(path) || path === planFile;
  const dirty = new Set(uncommitted);
  const inTheWay = changed.filter((path) => !isOurs(path) && dirty.has(path));
  if (inTheWay.length)
    throw new KelixError(
      `the run changed ${some(inTheWay)}, where you have uncommitted changes. Nothing was changed. Commit or stash them, then run \`kelix merge\`.`,
      1,
    );
  const full = (path: string) => join(checkout.root, path);
  const paths = changed.filter(isOurs);
  const saved = paths.map((path) => ({
    path,
    bytes: lstatSync(full(path), { throwIfNoEntry: false })?.isFile() ? readFileSync(full(path)) : undefined,
  }));
  const withPaths = (args: string[]) =>
    paths.length &&
    checkout.git([...args, '--pathspec-from-file=-', '--pathspec-file-nul'], {
      input: paths.join('\0'),
      env: { GIT_LITERAL_PATHSPECS: '1' },
    });
  try {
    await withPaths(['checkout', '--no-overlay', commit]);
    await porcelain(checkout.root, command);
  } catch (error) {
    for (const { path, bytes } of saved) bytes ? writeFile(full(path), bytes) : remove(full(path));
    await withPaths(['reset', '-q']);
    throw error;
  }
}
