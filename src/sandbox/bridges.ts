import { mkdtempSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import type { Command } from '../process/supervise.ts';
import { remove } from '../util/files.ts';
import { shellQuote } from '../util/text.ts';

/** A sandbox with a network of its own is reached, and reaches out, only through sockets in the file system. */
export interface Bridge {
  port: number;
  socket: string;
  /** The sandbox listens on the port, and others connect to the socket. */
  serves?: boolean;
}

export function withBridges(command: Command, bridges: Bridge[]): Command {
  if (bridges.length === 0) return command;
  const lines = bridges.map(({ port, socket, serves }) => {
    const start = (...ends: string[]) => `socat ${ends.map(shellQuote).join(' ')} </dev/null >/dev/null 2>&1 &`;
    if (serves) return start(`UNIX-LISTEN:${socket},fork`, `TCP:127.0.0.1:${port}`);
    const hex = port.toString(16).toUpperCase().padStart(4, '0');
    const listen = start(`TCP-LISTEN:${port},fork,reuseaddr,bind=127.0.0.1`, `UNIX-CONNECT:${socket}`);
    return `${listen}\nuntil grep -q :${hex} /proc/net/tcp; do kill -0 $! || exit 125; sleep 0.01; done`;
  });
  const args = ['-c', [...lines, 'exec "$@"'].join('\n'), 'sh', command.file, ...command.args];
  return { ...command, file: '/bin/sh', args };
}

/** Opens a socket to each port of this machine that the host list names, for as long as Kelix runs. */
export function bridgeOwnersPorts(hosts: string[]): Bridge[] {
  const ports = new Set(
    hosts.flatMap((host) => /^(?:localhost|127\.0\.0\.1):(\d+)$/.exec(host)?.[1] ?? []).map(Number),
  );
  return [...ports].map((port) => {
    const folder = mkdtempSync(join(tmpdir(), 'kelix-'));
    process.on('exit', () => remove(folder));
    const socket = join(folder, 'port');
    createServer({ allowHalfOpen: true }, (client) => {
      const server = connect({ port, host: 'localhost', allowHalfOpen: true });
      pipeline(client.unref(), server.unref(), client, () => {});
    })
      .listen(socket)
      .unref();
    return { port, socket };
  });
}
