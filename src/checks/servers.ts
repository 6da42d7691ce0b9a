import { type Listener, listenersFor, sockets } from '../process/listeners.ts';
import { pause } from '../util/async.ts';
import { type CheckReport, saidIn } from './job.ts';
import { NoVerdict } from './ports.ts';
import type { Execution, Workspace } from './workspace.ts';

const FIRST_RANDOM_PORT = 32_768;
const LOOK_MS = 500;
/** Wherever these were started, they serve none of the project's code. */
const NO_CODE = /^(postgres|mysqld|mariadbd|mongod|(redis|valkey|nats)-server|memcached|minio|ollama|ssh|kubectl)$/;
const LACKS_NETWORK = /ENOTFOUND|EAI_AGAIN|ENETUNREACH|resolve host|name resolution|network is unreachable/i;
const CUT_OFF = 'A server of the checkout is up, so these checks ran with a network of their own.';

/** Gives a round's report only if no server of the owner's checkout, and none of an agent's, has answered in it. */
export async function answeredByCandidate(
  { workspace, signal, onProgress }: Execution,
  round: (isCutOff: boolean) => Promise<CheckReport>,
): Promise<CheckReport> {
  const known = workspace.passesCutOff && serversOf(workspace).find(({ isAgents }) => !isAgents);
  if (known) return cutOff({ workspace, signal }, known, round);
  for (;;) {
    const { report, used } = await watch(workspace, () => round(false));
    if (used.length === 0 || signal.aborted) return report;
    const owners = used.find(({ isAgents }) => !isAgents);
    if (owners) return cutOff({ workspace, signal }, owners, round);
    onProgress?.(`waiting for port ${used[0]?.port}, which an agent holds`);
    const isUp = () => serversOf(workspace).some(({ pid }) => used.some((one) => one.pid === pid));
    while (isUp() && !signal.aborted) await pause(LOOK_MS, signal);
  }
}

/** The checks may need the network for something else. So a failure counts once they have passed without, unless it shows that. */
async function cutOff(
  { workspace, signal }: Execution,
  { name, pid, port }: Listener,
  round: (isCutOff: boolean) => Promise<CheckReport>,
): Promise<CheckReport> {
  const report = workspace.launcher.sandbox?.name === 'bubblewrap' ? await round(true) : undefined;
  if (report && (!report.failure || signal.aborted)) {
    workspace.passesCutOff ||= !report.failure;
    return report;
  }
  if (report?.failure && workspace.passesCutOff && !LACKS_NETWORK.test(saidIn(report.failure)))
    return { ...report, failure: { ...report.failure, output: `${report.failure.output}\n${CUT_OFF}` } };
  throw new NoVerdict(
    `a server of your checkout (${name}, pid ${pid}) was used on port ${port} during the checks, so they give no verdict: it serves your copy of the code. Stop it, and try again. [verify] services can start one for the checks.`,
    1,
  );
}

const serversOf = ({ launcher }: Workspace): Listener[] =>
  listenersFor(launcher.ownersTop ?? launcher.checkout).filter(({ name }) => !NO_CODE.test(name));

async function watch(workspace: Workspace, round: () => Promise<CheckReport>) {
  const servers = new Map<number, Listener>();
  const look = () => {
    for (const server of serversOf(workspace)) servers.set(server.port, server);
    return connectionsTo([...servers.keys()]);
  };
  const earlier = new Set(look().map(({ id }) => id));
  const seen = new Map<string, Connection>();
  const note = () => {
    for (const one of look()) if (!earlier.has(one.id)) seen.set(one.id, one);
  };
  const timer = setInterval(note, LOOK_MS);
  const report = await round().finally(() => clearInterval(timer));
  for (const one of seen.values()) one.isOpen = false;
  note();
  // The checks have ended, so a connection that is still open is someone else's, such as a browser's.
  const reached = [...seen.values()].flatMap(({ port, isOpen }) => (isOpen ? [] : port));
  const wantedPort = /EADDRINUSE|address already in use|port.*already (in )?used?/i.test(saidIn(report.failure));
  const used: Listener[] = [];
  for (const server of servers.values())
    if ((wantedPort || reached.includes(server.port)) && (await isKnown(workspace, server.port))) used.push(server);
  return { report, used };
}

interface Connection {
  id: string;
  port: number;
  isOpen: boolean;
}

const connectionsTo = (wanted: number[]): Connection[] =>
  (wanted.length ? sockets() : []).flatMap(({ state, ports, isWithinMachine }) => {
    const port = ports.find((one) => wanted.includes(one));
    const isConnection = port && isWithinMachine && state !== 'listening';
    return isConnection ? { id: ports.toSorted().join(), port, isOpen: state === 'open' } : [];
  });

/** Editors listen on random ports, which no check knows of. */
async function isKnown({ launcher, repository }: Workspace, port: number): Promise<boolean> {
  if (port < FIRST_RANDOM_PORT) return true;
  if (new RegExp(`\\b${port}\\b`).test(JSON.stringify([launcher.config.verify, process.env]))) return true;
  const search = ['grep', '-q', '-w', '--untracked', String(port)];
  return (await repository.source.git(search, { accept: [1] })).code === 0;
}
