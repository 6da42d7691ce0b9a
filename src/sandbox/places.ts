import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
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

// By the program that uses them. Folders of programs that the owner runs, such as ~/.cargo/bin, are not among them.
const CACHES: Record<string, string[]> = {
  sh: [process.platform === 'darwin' ? 'Library/Caches' : '.cache'],
  npm: ['.npm'],
  pnpm: [process.platform === 'darwin' ? 'Library/pnpm/store' : '.local/share/pnpm/store'],
  yarn: ['.yarn/berry'],
  bun: ['.bun/install/cache'],
  cargo: ['.cargo/registry', '.cargo/git'],
  go: ['go/pkg'],
  mvn: ['.m2/repository'],
  java: ['.gradle/caches', '.gradle/wrapper', '.gradle/daemon', '.gradle/native'],
};
const CACHE_VARIABLES = [
  'XDG_CACHE_HOME',
  'npm_config_cache',
  'NPM_CONFIG_CACHE',
  'UV_CACHE_DIR',
  'PIP_CACHE_DIR',
  'GOCACHE',
  'GOMODCACHE',
];

export const packageCaches = (): string[] => [
  ...Object.entries(CACHES).flatMap(([program, paths]) =>
    findExecutable(program) ? paths.map((path) => join(homedir(), path)) : [],
  ),
  ...CACHE_VARIABLES.flatMap((name) => process.env[name] ?? []).filter((path) => isAbsolute(path)),
];
