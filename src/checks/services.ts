import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Service } from '../config/schema.ts';
import type { Shared } from '../sandbox/confinement.ts';
import { type Launcher, runShell, type ShellOptions } from '../sandbox/launcher.ts';
import { remove } from '../util/files.ts';
import { shellQuote } from '../util/text.ts';
import type { CheckJob, CheckReport } from './job.ts';
import { portsOf, requireFree } from './ports.ts';

/** Starts the services in turn, runs the checks once all are ready, and then stops them. */
export async function withServices(
  launcher: Launcher,
  { services, slot }: Pick<CheckJob, 'services' | 'slot'>,
  where: ShellOptions,
  check: (shared?: Shared) => Promise<CheckReport>,
): Promise<CheckReport> {
  if (services.length === 0) return check();
  const needed = where.isCutOff ? [] : portsOf(launcher, { services, slot });
  await requireFree(needed);
  // In a network of its own, a service may as well keep to its fixed port.
  const ports = [...new Set(services.flatMap(({ port }) => (port ? [port, port + slot] : [])))];
  const shared = { tmp: mkdtempSync(join(tmpdir(), 'kelix-')), ports };
  const running = start(launcher, services, slot, { ...where, shared: { ...shared, serves: true } });
  let report: CheckReport | undefined;
  try {
    if (await running.ready) report = await check(shared);
  } finally {
    await running.stop().finally(() => remove(shared.tmp));
  }
  // Something may have taken a port while its service was starting.
  if (!where.signal.aborted) await requireFree(needed);
  // If one failed, whatever answered the checks was something else, such as a server of the owner's.
  const failure = await running.failure();
  return report && !failure ? report : { checks: report?.checks ?? [], failure };
}

function start(launcher: Launcher, services: Service[], slot: number, where: ShellOptions) {
  const stopping = new AbortController();
  const abort = () => stopping.abort();
  where.signal.addEventListener('abort', abort);
  if (where.signal.aborted) abort();
  let problem: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  let tellReady = (_: boolean) => {};
  const ready = new Promise<boolean>((resolve) => {
    tellReady = resolve;
  });
  const fail = (reason: string) => {
    if (!stopping.signal.aborted) problem = reason;
    abort();
  };
  const hear = (what: string | undefined, service: Service | undefined) => {
    clearTimeout(timer);
    if (!service) return tellReady(true);
    const { command, ready: probe, timeout_seconds: seconds } = service;
    if (what === 'failed') return fail(`the service \`${command}\` failed`);
    const late = `the service \`${command}\` was not ready after ${seconds} s, by \`${probe}\``;
    timer = setTimeout(() => fail(late), seconds * 1000);
  };
  const ended = runShell(launcher, scriptFor(services, slot), {
    ...where,
    signal: stopping.signal,
    timeoutSeconds: 0,
    onOutput(text) {
      for (const [, what, number] of text.matchAll(/\[service (starting|failed|ready) (\d+)\]$/gm))
        hear(what, services[Number(number) - 1]);
    },
  }).finally(() => {
    fail('the services ended before the checks did');
    clearTimeout(timer);
    where.signal.removeEventListener('abort', abort);
    tellReady(false);
  });
  return {
    ready: Promise.race([ready, ended.then(() => false)]),
    stop: () => Promise.all([abort(), ended]),
    async failure(): Promise<CheckReport['failure']> {
      const reason = problem ?? (where.signal.aborted ? 'the services were stopped' : undefined);
      return reason
        ? { stage: 'service', reason, output: (await ended).output.replace(/\[service \w+ \d+\]\n?/g, '') }
        : undefined;
    },
  };
}

/** One script, so that the services share a sandbox and can reach each other. A command may go into the background. */
function scriptFor(services: Service[], slot: number): string {
  const steps = services.map(({ command, ready, port }, at) =>
    [
      ...(port ? [`export KELIX_PORT=${port + slot}`] : []),
      `echo '[service starting ${at + 1}]'`,
      `{ (eval ${shellQuote(command)}) || echo '[service failed ${at + 1}]'; } &`,
      `until sleep 0.2; (eval ${shellQuote(ready)}) >/dev/null 2>&1; do :; done`,
    ].join('\n'),
  );
  return [...steps, "echo '[service ready 0]'", 'while sleep 3600; do :; done'].join('\n');
}
