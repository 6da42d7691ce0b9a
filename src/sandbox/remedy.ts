import { existsSync } from 'node:fs';
import { findExecutable, readIfThere } from '../util/files.ts';

const INSTALLERS = {
  'apt-get': 'apt-get install',
  dnf: 'dnf install',
  pacman: 'pacman -S',
  zypper: 'zypper install',
  apk: 'apk add',
};

const IN_CONTAINER = [
  'This is a container. Start it so that it may make namespaces:',
  '  $ docker run --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined …',
  '  $ podman run --security-opt unmask=ALL --security-opt label=disable …',
];

const sudo = () => (process.getuid?.() === 0 ? '' : 'sudo ');

const setting = (name: string) => readIfThere(`/proc/sys/${name.replace('.', '/')}`)?.trim();

const isContainer = () =>
  process.env.container ||
  process.env.KUBERNETES_SERVICE_HOST ||
  ['/.dockerenv', '/run/.containerenv'].some(existsSync);

/** What makes bubblewrap work on this system, as lines. `missing` are the packages that it lacks. */
export function remedyFor(missing: string[]): string[] {
  if (process.platform !== 'linux') return [];
  const rights = isContainer() ? (missing.length ? [] : IN_CONTAINER) : forNamespaces();
  return [...toInstall(missing), ...rights];
}

function toInstall(packages: string[]): string[] {
  if (packages.length === 0) return [];
  const [, install] = Object.entries(INSTALLERS).find(([program]) => findExecutable(program)) ?? [];
  return install
    ? ['To install it:', `  $ ${sudo()}${install} ${packages.join(' ')}`]
    : ["Install it with your system's package manager."];
}

function forNamespaces(): string[] {
  if (setting('kernel.apparmor_restrict_unprivileged_userns') === '1') {
    const profile = `profile kelix-bwrap ${findExecutable('bwrap') ?? '/usr/bin/bwrap'} flags=(unconfined) { userns, }`;
    return [
      'AppArmor keeps it from making namespaces. To allow that:',
      `  $ printf '%s\\n' 'abi <abi/4.0>,' '${profile}' | ${sudo()}tee /etc/apparmor.d/kelix-bwrap`,
      `  $ ${sudo()}apparmor_parser -r /etc/apparmor.d/kelix-bwrap`,
    ];
  }
  const off = ['kernel.unprivileged_userns_clone=1', 'user.max_user_namespaces=15000'].find(
    (wanted) => setting(wanted.replace(/=.*/, '')) === '0',
  );
  if (!off) return [];
  return [
    'This kernel lets no ordinary user make namespaces. To allow that:',
    `  $ echo ${off} | ${sudo()}tee /etc/sysctl.d/60-kelix.conf`,
    `  $ ${sudo()}sysctl --system`,
  ];
}
