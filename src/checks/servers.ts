import { readlinkSync } from 'node:fs';
import type { Config } from '../config/schema.ts';
import type { Checkout } from '../git/checkout.ts';
import { isWithin, namesIn, readIfThere } from '../util/files.ts';

const FIRST_RANDOM_PORT = 32_768;

/** A warning for each server that was started from the checkout, and that could answer the checks. Linux only. */
export async function serversInCheckout(checkout: Checkout, { verify, cluster }: Config): Promise<string[]> {
  const warnings = new Map<number, string>();
  const settings = JSON.stringify([verify, process.env]);
  // Editors listen on random ports, which no check knows of.
  const isKnown = async (port: number) =>
    port < FIRST_RANDOM_PORT ||
    new RegExp(`\\b${port}\\b`).test(settings) ||
    (await checkout.git(['grep', '-q', '-w', '--untracked', String(port)], { accept: [1] })).code === 0;
  for (const { pid, port } of listenersIn(checkout.top)) {
    const name = readIfThere(`/proc/${pid}/comm`)?.trim();
    if (cluster.url && name === 'nats-server') continue;
    if (!warnings.has(port) && (await isKnown(port)))
      warnings.set(
        port,
        `A server started from your checkout (${name}, pid ${pid}) holds port ${port}. A check that connects to it tests your copy of the code, and not the run's. Stop it for the night.`,
      );
  }
  return [...warnings.values()];
}

function listenersIn(top: string): { pid: string; port: number }[] {
  const isFromCheckout = (pid: string) =>
    isWithin(top, linkAt(`/proc/${pid}/cwd`)) ||
    (readIfThere(`/proc/${pid}/cmdline`) ?? '').split('\0').some((word) => isWithin(top, word));
  const sockets = namesIn('/proc')
    .filter((pid) => /^\d+$/.test(pid) && Number(pid) !== process.pid && isFromCheckout(pid))
    .flatMap((pid) => namesIn(`/proc/${pid}/fd`).map((fd) => ({ pid, name: linkAt(`/proc/${pid}/fd/${fd}`) })))
    .filter(({ name }) => name.startsWith('socket:'));
  // The kernel takes long to list the ports, however few there are.
  if (sockets.length === 0) return [];
  const ports = listeningPorts();
  return sockets.flatMap(({ pid, name }) => {
    const port = ports.get(name);
    return port ? { pid, port } : [];
  });
}

/** By the name that a process's descriptor has for the socket. */
function listeningPorts(): Map<string, number> {
  const rows = ['tcp', 'tcp6'].flatMap((table) => (readIfThere(`/proc/net/${table}`) ?? '').split('\n'));
  return new Map(
    rows
      .map((row) => row.trim().split(/\s+/))
      .filter((fields) => fields[3] === '0A')
      .map((fields) => [`socket:[${fields[9]}]`, Number.parseInt(fields[1]?.split(':')[1] ?? '', 16)]),
  );
}

function linkAt(path: string): string {
  try {
    return readlinkSync(path);
  } catch {
    return '';
  }
}
