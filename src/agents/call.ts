import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hookCommand, readDenials } from '../policy/hook.ts';
import { policyOf } from '../policy/policy.ts';
import { changedSince } from '../process/activity.ts';
import { createTail } from '../process/log.ts';
import type { Ending } from '../process/supervise.ts';
import { AGENT_EMAIL } from '../sandbox/environment.ts';
import { guardHint } from '../sandbox/hints.ts';
import { launch, type Site } from '../sandbox/launcher.ts';
import { scrub } from '../secrets/secrets.ts';
import type { AgentCalled, Denied, Session } from '../state/events.ts';
import { UNKNOWN_USAGE, type Usage } from '../state/ledger.ts';
import { remove } from '../util/files.ts';
import { oneLine, plain, tail } from '../util/text.ts';
import { watchConversation } from './conversation.ts';
import { lendFiles } from './lend.ts';
import { openTranscript } from './transcript.ts';
import type { Agent, AgentEvent, Failure, SessionUse } from './types.ts';

export interface Request {
  prompt: string;
  worktree: { path: string; writable: string[] };
  /** The transcript's path, without ".log". */
  transcript: string;
  env?: Record<string, string>;
  session?: SessionUse;
  /** Its row in the cost ledger, and where that goes. */
  ledger: Pick<AgentCalled, 'purpose' | 'worker' | 'iteration' | 'task'> & {
    record: (event: AgentCalled | Denied) => void;
  };
  budget?: { maxCostUsd?: number; isSpentBy: (usage: Usage) => boolean };
  onTool?: (description: string) => void;
}

export interface Answer extends Ending {
  final: string;
  rationale?: string;
  failure?: Failure;
  /** The end of its transcript. */
  output: string;
  usage: Usage;
  model?: string;
  /** Its conversation, if that was to be kept. */
  session?: Session;
  cacheHit?: boolean | null;
}

const LINGER_MS = 15_000;
const DENIALS = 'denials.jsonl';

/** Every agent call goes through here, so each gets the same supervision, guards and scrubbing. */
export async function callAgent(site: Site, agent: Agent, request: Request): Promise<Answer> {
  const { prompt, worktree } = request;
  const scratch = mkdtempSync(join(tmpdir(), 'kelix-'));
  const hook = hookCommand(policyOf(site.root, site.config), join(scratch, DENIALS));
  const call = {
    prompt,
    cwd: worktree.path,
    scratch,
    hook,
    session: request.session,
    maxCostUsd: request.budget?.maxCostUsd,
  };
  const reader = agent.reader(call);
  const transcript = openTranscript(
    request.transcript,
    prompt,
    reader.structured,
    site.config.security.scrub_transcripts,
  );
  const said = createTail(16_000);
  const heard: Pick<Answer, 'final' | 'rationale' | 'failure' | 'usage' | 'model'> = {
    final: '',
    usage: UNKNOWN_USAGE,
  };
  const conversation = watchConversation(request.session);
  const stop = new AbortController();
  const end = () => stop.abort();
  let linger: NodeJS.Timeout | undefined;

  const hear = (event: AgentEvent) => {
    said.push(transcript.write(event));
    conversation.hear(event);
    if (event.type === 'text' || event.type === 'tool' || event.type === 'final') {
      clearTimeout(linger);
      linger = undefined;
    }
    if (event.type === 'text') heard.rationale ??= rationaleIn(event.text);
    else if (event.type === 'tool') {
      request.onTool?.(
        oneLine(`${event.name === 'shell' ? '$' : event.name} ${scrub(event.detail.slice(0, 2000))}`, 200),
      );
      if (request.budget?.isSpentBy(heard.usage))
        hear({ type: 'failure', failure: { kind: 'budget', message: 'the budget is spent' }, hopeless: true });
    } else if (event.type === 'usage') heard.usage = event.usage;
    else if (event.type === 'model') heard.model = event.model;
    else if (event.type === 'final') {
      Object.assign(heard, { final: event.text, failure: undefined });
      linger = setTimeout(end, LINGER_MS);
    } else if (event.type === 'failure') {
      heard.failure = event.failure;
      if (event.hopeless) end();
      else linger ??= setTimeout(end, LINGER_MS);
    }
  };
  const onLines = (text: string, stream: 'stdout' | 'stderr') => {
    transcript.raw(text);
    for (const event of reader.lines(text, stream)) if (!stop.signal.aborted || event.type === 'usage') hear(event);
  };

  if (site.signal.aborted) end();
  site.signal.addEventListener('abort', end);
  try {
    const { env, files, file = agent.program ?? '', ...command } = agent.launch(call);
    const { timeout_seconds, inactivity_timeout_seconds } = site.config.agent;
    const takeBack = lendFiles(worktree.path, files);
    const idle = {
      ms: inactivity_timeout_seconds * 1000,
      activeSince: (time: number) => changedSince(worktree.path, time),
    };
    const ending = await launch(
      site,
      {
        ...command,
        file,
        cwd: worktree.path,
        env: { ...env, ...request.env, KELIX_PURPOSE: request.ledger.purpose, GIT_COMMITTER_EMAIL: AGENT_EMAIL },
      },
      { writable: [...worktree.writable, scratch], account: agent.account, keys: agent.keys },
      { signal: stop.signal, timeoutMs: timeout_seconds * 1000, idle, onLines },
    ).finally(takeBack);
    if (!stop.signal.aborted)
      for (const event of reader.end(ending.how === 'exit' ? ending.exitCode : undefined)) hear(event);
    const hint = ending.how === 'exit' && ending.exitCode && guardHint(site, tail(said.text(), 2000));
    if (hint) hear({ type: 'aside', text: hint });
    const output = tail(scrub(plain(said.text())), 2000).trimEnd();
    if (ending.how === 'unstartable')
      heard.failure = {
        kind: 'setup',
        message: `${oneLine(output)}. Check [agent] in kelix.toml; a script of your own must be committed and executable.`,
      };
    // Ending an agent that had said all that it had to say is no interruption.
    const own =
      ending.how === 'aborted' && !site.signal.aborted ? { how: 'exit' as const, exitCode: heard.failure ? 1 : 0 } : {};
    const { session, cacheHit, isGone } = conversation.outcome(heard.usage);
    if (isGone && heard.failure?.kind === 'other') heard.failure.kind = 'session';
    const { record, ...row } = request.ledger;
    for (const denial of readDenials(scratch, DENIALS))
      record({ type: 'denied', worker: row.worker, iteration: row.iteration, ...denial });
    record({
      type: 'agent_called',
      ...row,
      adapter: agent.name,
      agent: agent.label,
      model: heard.model || agent.model || null,
      usage: heard.usage,
      durationMs: ending.durationMs,
      cacheHit,
    });
    return { ...ending, ...own, ...heard, output, session, cacheHit };
  } finally {
    clearTimeout(linger);
    site.signal.removeEventListener('abort', end);
    remove(scratch);
    transcript.close();
  }
}

function rationaleIn(text: string): string | undefined {
  const line = text.includes('RATIONALE:')
    ? /^[*\s]{0,4}RATIONALE:\**(?! <task id>)(.+)/m.exec(plain(text))?.[1]
    : undefined;
  return line && oneLine(scrub(line), 300);
}

/** Why a call went wrong, in a few words. Undefined if it did not. */
export function troubleOf({ how, exitCode, failure }: Answer): string | undefined {
  if (how === 'timeout') return 'the agent ran past agent.timeout_seconds';
  if (how === 'idle') return 'the agent was inactive for longer than agent.inactivity_timeout_seconds';
  if (how === 'aborted') return 'the agent was stopped';
  if (!exitCode && !failure) return undefined;
  return `the agent ${exitCode ? `exited with ${exitCode}` : 'failed'}${failure?.message ? `: ${oneLine(failure.message, 200)}` : ''}`;
}

/** For a failure that no wait will mend: what happened, and what the owner can do. */
export function adviceFor({ name, account }: Agent, { kind, message }: Failure): string {
  const key = account?.keys.find((variable) => process.env[variable]);
  const login = account
    ? `${key ? `Check ${key}, or unset it and` : `Set ${account.keys[0]}, or`} log in with \`${account.login}\`.`
    : 'Check its API key or login.';
  if (kind === 'auth') return `${name} could not authenticate: ${message}\n${login}`;
  if (kind === 'billing')
    return `${name}'s account cannot pay: ${message}\nAdd credit or raise its spending limit with the provider.`;
  return `the ${name} agent cannot work: ${message}`;
}
