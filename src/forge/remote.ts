import { execa } from 'execa';
import type { Checkout } from '../git/checkout.ts';
import { porcelain } from '../git/porcelain.ts';
import { KelixError } from '../util/errors.ts';

/** A connection that has stalled would hold up `kelix auto` for ever. A push has no limit, since its hook may run tests. */
const PATIENCE_MS = 600_000;

export interface Remote {
  name: string;
}

/** Where a remote is on the web: "https://host", and "owner/repository". */
export interface Web {
  origin: string;
  path: string;
}

/** The remote that the owner names, or else the one that git would push their branch to. */
export function remoteOf(checkout: Checkout, base: string, named: string | undefined): Remote {
  const configured = [`branch.${base}.pushremote`, 'remote.pushdefault', `branch.${base}.remote`].map((key) =>
    checkout.settings.get(key),
  );
  const name = named ?? configured.find((one) => one && one !== '.') ?? 'origin';
  if (!remoteNames(checkout).includes(name))
    throw new KelixError(
      `there is no remote "${name}". Add it with \`git remote add\`, or name another with --remote.`,
    );
  return { name };
}

export const remoteNames = ({ settings }: Checkout): string[] => [
  ...new Set([...settings.keys()].flatMap((key) => /^remote\.(.+)\.(?:push)?url$/.exec(key)?.[1] ?? [])),
];

const pushAddress = ({ settings }: Checkout, { name }: Remote) => settings.get(`remote.${name}.pushurl`) ?? name;

/** By the address that git uses after `insteadOf`. If that is a folder, as for a mirror, by the one that is written. */
export async function webOf(checkout: Checkout, { name }: Remote, use = 'push'): Promise<Web | undefined> {
  const used = await porcelain(checkout.root, ['remote', 'get-url', ...(use === 'push' ? ['--push'] : []), name]);
  return (await webAddressOf(used.trim())) ?? webAddressOf(checkout.settings.get(`remote.${name}.url`) ?? '');
}

async function webAddressOf(address: string): Promise<Web | undefined> {
  const url = URL.parse(address.includes('://') ? address : address.replace(/^([^/:]+):\/?/, 'ssh://$1/'));
  const [, folder, path] = /^(.*)\/([^/]+\/[^/]+?)(?:\.git)?\/?$/.exec(url?.pathname ?? '') ?? [];
  if (!url?.hostname || !path) return undefined;
  if (url.protocol.startsWith('http')) return { origin: url.origin + folder, path };
  // The host may be an alias of the owner's. This connects to nothing.
  const { stdout = '' } = await execa('ssh', ['-G', '--', url.hostname], { reject: false, stdin: 'ignore' });
  return { origin: `https://${/^hostname ([\w.-]+)$/m.exec(stdout)?.[1] ?? url.hostname}`, path };
}

/** The commit of each of these refs on a remote, where `*` is any text. */
export async function refsOn(checkout: Checkout, remote: Remote, patterns: string[]): Promise<Map<string, string>> {
  const text = await porcelain(checkout.root, ['ls-remote', pushAddress(checkout, remote), ...patterns], PATIENCE_MS);
  return new Map([...text.matchAll(/^(\w+)\t(.+)$/gm)].map(([, commit = '', ref = '']) => [ref, commit]));
}

/** The remote's branches and their commits. */
export async function branchesOn(checkout: Checkout, remote: Remote, pattern = '*'): Promise<Map<string, string>> {
  const refs = await refsOn(checkout, remote, [`refs/heads/${pattern}`]);
  return new Map([...refs].map(([ref, commit]) => [ref.replace('refs/heads/', ''), commit]));
}

const ONLY_THIS = ['--no-follow-tags', '--recurse-submodules=no'];

/** Pushes one commit with the owner's credentials and hooks, and only while the branch there is still at `expected`. */
export async function push(
  { root }: Checkout,
  { name }: Remote,
  head: { branch: string; commit: string },
  expected = '',
): Promise<void> {
  const ref = `refs/heads/${head.branch}`;
  await porcelain(root, ['push', ...ONLY_THIS, `--force-with-lease=${ref}:${expected}`, name, `${head.commit}:${ref}`]);
}

/** For a ref of Kelix's that is no branch and holds no code, so that no hook is meant for it. */
export async function replaceRef({ root }: Checkout, { name }: Remote, ref: string, commit: string): Promise<void> {
  await porcelain(root, ['push', ...ONLY_THIS, '--no-verify', name, `+${commit}:${ref}`], PATIENCE_MS);
}

const NOTHING_ELSE = ['--no-tags', '--no-prune', '--no-write-fetch-head', '--recurse-submodules=no'];

/** Brings the commits of a ref that was pushed there, and moves no branch of the owner's. */
export async function fetchPushed(checkout: Checkout, remote: Remote, ref: string): Promise<void> {
  await porcelain(checkout.root, ['fetch', ...NOTHING_ELSE, pushAddress(checkout, remote), ref], PATIENCE_MS);
}

/** Gives the newest commit of a branch there, and keeps it under `ref`. */
export async function fetchInto(checkout: Checkout, { name }: Remote, branch: string, ref: string): Promise<string> {
  await porcelain(checkout.root, ['fetch', ...NOTHING_ELSE, name, `+refs/heads/${branch}:${ref}`], PATIENCE_MS);
  return (await checkout.resolve(ref)) as string;
}
