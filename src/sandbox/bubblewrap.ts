import { existsSync, realpathSync, statSync } from 'node:fs';
import { selfCommand } from '../process/self.ts';
import type { Command } from '../process/supervise.ts';
import { findExecutable } from '../util/files.ts';
import type { Access, Confinement } from './confinement.ts';
import { type Mount, withView } from './view.ts';

export const ISOLATION = [
  ...['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'],
  ...['--unshare-pid', '--unshare-ipc', '--die-with-parent', '--cap-drop', 'ALL'],
];

/** bubblewrap's arguments for a confinement. `blank` is an empty file, which stands in for each hidden one. */
export function mounts(
  { writable, readOnly, hidden, readable }: Confinement,
  command: Command,
  { view, shared, isSetup }: Access,
  { blank, gitDir }: Record<'blank' | 'gitDir', string>,
): string[] {
  const bind = (flag: Mount['flag']) => (path: string) => ({ flag, from: path, path });
  const hide = (path: string): Mount =>
    statSync(path).isDirectory() ? { flag: '--tmpfs', path } : { flag: '--ro-bind', from: blank, path };
  const named = textOf(command);
  const plain: Mount[] = [
    { flag: shared ? '--bind' : '--tmpfs', from: shared?.tmp, path: '/tmp' },
    ...namedInTmp(named).map(bind('--ro-bind')),
    ...writable.map(bind('--bind')),
    ...readOnly.filter((path) => path !== '/' && path !== '/tmp').map(bind('--ro-bind')),
    ...hidden.map(hide),
    ...readable.map(bind('--ro-bind')),
  ];
  const all = view
    ? withView(plain, view, {
        gitDir,
        namesCheckout: named.includes(view.toCheckout),
        // Setup may be about to make an environment of the same name.
        programs: isSetup ? '' : (command.env.PATH ?? ''),
      })
    : plain;
  // A later mount covers an earlier one, and the sort keeps this order among equals.
  return all
    .sort((a, b) => a.path.split('/').length - b.path.split('/').length)
    .flatMap(({ flag, from, path }) => (from ? [flag, from, path] : [flag, path]));
}

const textOf = ({ file, args, env }: Command): string =>
  [
    file,
    ...args.filter((arg) => arg.length < 4000),
    ...Object.values(env),
    ...selfCommand(),
    findExecutable(file) && realpathSync(findExecutable(file) ?? ''),
  ].join('\n');

/** /tmp is private, since other programs keep their sockets there. What the command names in it stays visible. */
function namedInTmp(text: string): string[] {
  return [...new Set(text.match(/(?<![\w./-])\/tmp\/[^/\s:'";|&)]+/g))].filter(
    (path) => !/\/\.\.?$/.test(path) && existsSync(path),
  );
}
