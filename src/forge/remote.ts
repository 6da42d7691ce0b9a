import type { Checkout } from '../git/checkout.ts';
import { porcelain } from '../git/porcelain.ts';
import { KelixError } from '../util/errors.ts';

export interface Remote {
  name: string;
  /** Where it is on the web, if its address says so: "https://host", and "owner/repository". */
  web?: { origin: string; path: string };
}

/** The remote that the owner names, or else the one that git would push their branch to. */
export function remoteOf({ settings }: Checkout, base: string, named: string | undefined): Remote {
  const configured = [`branch.${base}.pushremote`, 'remote.pushdefault', `branch.${base}.remote`].map((key) =>
    settings.get(key),
  );
  const name = named ?? configured.find((one) => one && one !== '.') ?? 'origin';
  const url = settings.get(`remote.${name}.pushurl`) ?? settings.get(`remote.${name}.url`);
  if (!url)
    throw new KelixError(
      `there is no remote "${name}". Add it with \`git remote add\`, or name another with --remote.`,
    );
  return { name, web: webAddressOf(url) };
}

function webAddressOf(address: string): Remote['web'] {
  const url = URL.parse(address.includes('://') ? address : address.replace(/^([^/:]+):\/?/, 'ssh://$1/'));
  const [, folder, path] = /^(.*)\/([^/]+\/[^/]+?)(?:\.git)?\/?$/.exec(url?.pathname ?? '') ?? [];
  if (!url?.hostname || !path) return undefined;
  return { origin: url.protocol.startsWith('http') ? url.origin + folder : `https://${url.hostname}`, path };
}

/** The remote's branches and their commits. */
export async function branchesOn({ root, settings }: Checkout, { name }: Remote): Promise<Map<string, string>> {
  const text = await porcelain(root, ['ls-remote', '--heads', settings.get(`remote.${name}.pushurl`) ?? name]);
  return new Map(
    [...text.matchAll(/^(\w+)\trefs\/heads\/(.+)$/gm)].map(([, commit = '', branch = '']) => [branch, commit]),
  );
}

/** Pushes one commit with the owner's credentials and hooks, and only while the branch there is still at `expected`. */
export async function push(
  { root }: Checkout,
  { name }: Remote,
  head: { branch: string; commit: string },
  expected = '',
): Promise<void> {
  const ref = `refs/heads/${head.branch}`;
  const flags = ['--no-follow-tags', '--recurse-submodules=no', `--force-with-lease=${ref}:${expected}`];
  await porcelain(root, ['push', ...flags, name, `${head.commit}:${ref}`]);
}

/** Brings a branch's commits, and moves no branch of the owner's. */
export async function fetchBranch({ root, settings }: Checkout, { name }: Remote, branch: string): Promise<void> {
  const flags = ['--no-tags', '--no-prune', '--no-write-fetch-head', '--recurse-submodules=no'];
  await porcelain(root, ['fetch', ...flags, settings.get(`remote.${name}.pushurl`) ?? name, `refs/heads/${branch}`]);
}
