import { isAbsolute } from 'node:path';
import { column, ECOSYSTEMS } from '../config/ecosystems/table.ts';
import { inHome, placesIn } from '../config/home.ts';
import { findExecutable } from '../util/files.ts';

/** Sockets through which a process could act outside the sandbox. */
export const controlSockets = (): string[] =>
  [
    ...[
      '/run/docker.sock',
      '/run/podman',
      '/run/containerd',
      '/run/dbus',
      '/run/WSL',
      `/run/user/${process.getuid?.()}`,
    ],
    // Jest would ask it which files the checkout's path has.
    ...['/run/watchman', '/usr/local/var/run/watchman', ...inHome(['.local/state/watchman'])],
    ...[process.env.XDG_RUNTIME_DIR, process.env.SSH_AUTH_SOCK, process.env.TMUX?.split(',')[0]],
  ].filter((path) => path !== undefined && isAbsolute(path)) as string[];

const SERVER_LISTS = { java: ['.gradle/daemon'], mvnd: ['.m2/mvnd'], bazel: ['.cache/bazel'] };

/** Where build tools find their servers. One of the owner's would build the owner's files, outside the sandbox. */
export const buildServers = (): string[] =>
  inHome(Object.entries(SERVER_LISTS).flatMap(([program, folders]) => (findExecutable(program) ? folders : [])));

const CACHE_VARIABLES = [
  'UV_CACHE_DIR',
  'PIP_CACHE_DIR',
  'COREPACK_HOME',
  'YARN_CACHE_FOLDER',
  'GOCACHE',
  'GOMODCACHE',
];

export const packageCaches = (): string[] => [
  ...inHome([
    '.cache',
    ...(process.platform === 'darwin' ? ['Library/Caches'] : []),
    ...column(
      'caches',
      ECOSYSTEMS.filter(({ programs }) => programs?.some((name) => findExecutable(name))),
    ),
  ]),
  ...placesIn(CACHE_VARIABLES),
];
