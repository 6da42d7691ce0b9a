import { existsSync, realpathSync, statSync } from 'node:fs';
import { selfCommand } from '../process/self.ts';
import type { Command } from '../process/supervise.ts';
import { findExecutable, isWithin } from '../util/files.ts';
import type { Access, Confinement } from './confinement.ts';
import { type Mount, standInMounts } from './stand-in.ts';

export const ISOLATION = [
  ...['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'],
  ...['--unshare-pid', '--unshare-ipc', '--die-with-parent', '--cap-drop', 'ALL'],
];

/** bubblewrap's arguments for a confinement. `blank` is an empty file, which stands in for each hidden one. */
export function mounts(
  { writable, readOnly, hidden, readable }: Confinement,
  command: Command,
  { standIn, shared }: Access,
  blank: string,
): string[] {
  const bind = (flag: string) => (path: string) => ({ path, args: [flag, path, path] });
  const hide = (path: string) => ({
    path,
    args: statSync(path).isDirectory() ? ['--tmpfs', path] : ['--ro-bind', blank, path],
  });
  const all = [
    { path: '/tmp', args: shared ? ['--bind', shared.tmp, '/tmp'] : ['--tmpfs', '/tmp'] },
    ...namedInTmp(command).map(bind('--ro-bind')),
    ...writable.map(bind('--bind')),
    ...readOnly.filter((path) => path !== '/' && path !== '/tmp').map(bind('--ro-bind')),
    ...hidden.map(hide),
    ...readable.map(bind('--ro-bind')),
  ];
  const laid = standIn ? standInMounts(standIn, [...writable, ...namedIn(standIn.checkout, command)]) : [];
  const links = laid.filter(({ args }) => args[0] === '--symlink').map(({ path }) => path);
  const others = all.filter(({ path }) => !links.some((link) => isWithin(link, path)));
  const isOver = ({ path }: Mount) => standIn && path !== standIn.checkout && isWithin(standIn.checkout, path);
  // A later mount covers an earlier one, and the sort keeps this order among equals.
  return [...others.filter((mount) => !isOver(mount)), ...laid, ...others.filter(isOver)]
    .sort((a, b) => a.path.split('/').length - b.path.split('/').length)
    .flatMap(({ args }) => args)
    .concat(standIn ? ['--remount-ro', standIn.checkout] : []);
}

/** What a command and its environment still name in the checkout is a tool or a file that only the owner has. */
const namedIn = (checkout: string, { args, env }: Command): string[] =>
  [...args, ...Object.values(env)]
    .flatMap((text) => text?.split(checkout).slice(1) ?? [])
    .flatMap((rest) => /^\/[^\s:;'"]+/.exec(rest)?.[0] ?? [])
    .map((rest) => checkout + rest);

/** /tmp is private, since other programs keep their sockets there. What the command names in it stays visible. */
function namedInTmp({ file, args, env }: Command): string[] {
  const text = [
    file,
    ...args.filter((arg) => arg.length < 4000),
    ...Object.values(env),
    ...selfCommand(),
    findExecutable(file) && realpathSync(findExecutable(file) ?? ''),
  ].join('\n');
  return [...new Set(text.match(/(?<![\w./-])\/tmp\/[^/\s:'";|&)]+/g))].filter(
    (path) => !/\/\.\.?$/.test(path) && existsSync(path),
  );
}
