import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { column, ECOSYSTEMS } from '../config/ecosystems/table.ts';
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
    ...[process.env.XDG_RUNTIME_DIR, process.env.SSH_AUTH_SOCK, process.env.TMUX?.split(',')[0]],
  ].filter((path) => path !== undefined && isAbsolute(path)) as string[];

/** Where Gradle lists its daemons. One of the owner's would run a build outside the sandbox. */
export const gradleDaemons = (): string[] => (findExecutable('java') ? [join(homedir(), '.gradle/daemon')] : []);

const CACHE_VARIABLES = [
  'XDG_CACHE_HOME',
  'npm_config_cache',
  'NPM_CONFIG_CACHE',
  'UV_CACHE_DIR',
  'PIP_CACHE_DIR',
  'COREPACK_HOME',
  'GOCACHE',
  'GOMODCACHE',
];

export const packageCaches = (): string[] => [
  join(homedir(), '.cache'),
  ...(process.platform === 'darwin' ? [join(homedir(), 'Library/Caches')] : []),
  ...column(
    'caches',
    ECOSYSTEMS.filter(({ programs }) => programs?.some((name) => findExecutable(name))),
  ).map((path) => join(homedir(), path)),
  ...CACHE_VARIABLES.flatMap((name) => process.env[name] ?? []).filter((path) => isAbsolute(path)),
];
