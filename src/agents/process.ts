import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { answerHook, hookCommand, readDenials } from '../policy/hook.ts';
import { policyOf } from '../policy/policy.ts';
import { ownWords } from '../policy/untrusted.ts';
import { changedSince } from '../process/activity.ts';
import type { Ending, Supervision } from '../process/supervise.ts';
import type { Access } from '../sandbox/confinement.ts';
import { AGENT_EMAIL } from '../sandbox/environment.ts';
import { guardHint } from '../sandbox/hints.ts';
import { type Launcher, launch, pathFor } from '../sandbox/launcher.ts';
import { scrub } from '../secrets/secrets.ts';
import { remove } from '../util/files.ts';
import { oneLine, plain, tail } from '../util/text.ts';
import type { Answer } from './answer.ts';
import { watchConversation } from './conversation.ts';
import { lendFiles } from './lend.ts';
import { type Limits, Listener } from './listener.ts';
import { openTranscript } from './transcript.ts';
import type { Agent, AgentEvent, Call, Reader } from './types.ts';

export interface ProcessRequest extends Pick<Call, 'prompt' | 'cwd' | 'session' | 'earlierCalls'> {
  access: Access;
  /** The transcript's path, without ".log". */
  transcript: string;
  env: Record<string, string>;
  limits: Limits;
  signal: AbortSignal;
  onTool?: (description: string) => void;
  onUsage?: (usage: Answer['usage']) => void;
}

const DENIALS = 'denials.jsonl';

/** Starts one agent process, with the sandbox, the command policy and a scrubbed transcript, and waits for its end. */
export async function runAgentProcess(launcher: Launcher, agent: Agent, request: ProcessRequest): Promise<Answer> {
  const { prompt, cwd, session, earlierCalls, limits, signal } = request;
  const { root, config } = launcher;
  const scratch = mkdtempSync(join(tmpdir(), 'kelix-'));
  const guard = { policy: policyOf(root, config), log: join(scratch, DENIALS) };
  const hook = hookCommand(guard.policy, guard.log);
  const allows = (input: unknown) => !answerHook(guard, JSON.stringify({ tool_input: input }));
  const call = { prompt, cwd, scratch, hook, allows, session, earlierCalls, maxCostUsd: limits.maxCostUsd };
  const hear = (event: AgentEvent) => {
    if (listener.signal.aborted && event.type !== 'usage') return;
    if (event.type === 'usage') request.onUsage?.(event.usage);
    conversation.hear(event);
    listener.hear(event);
  };
  const reader = agent.reader({ ...call, cwd: pathFor(launcher, request.access, cwd) }, hear);
  const transcript = openTranscript(request.transcript, prompt, reader.structured, config.security.scrub_transcripts);
  const conversation = watchConversation(session);
  const listener = new Listener(limits, transcript.write, request.onTool);
  const onLines: Supervision['onLines'] = (text, stream) => {
    transcript.raw(text);
    for (const event of reader.lines(text, stream)) hear(event);
  };
  const stop = () => (reader.cancel ? reader.cancel().then(listener.stop) : listener.stop());
  if (signal.aborted) listener.stop();
  signal.addEventListener('abort', stop);
  try {
    const ending = await start(launcher, agent, call, {
      ...request,
      signal: listener.signal,
      onLines,
      input: reader.input,
    }).finally(reader.settle);
    const exitCode = ending.how === 'exit' ? ending.exitCode : undefined;
    for (const event of listener.signal.aborted ? [] : reader.end(exitCode)) listener.hear(event);
    const hint = exitCode && guardHint(launcher, tail(listener.said.text(), 2000));
    if (hint) listener.hear({ type: 'aside', text: hint });
    const answer = answerOf(ending, listener, request);
    const { isGone, ...fork } = conversation.outcome(answer.usage);
    if (isGone && answer.failure?.kind === 'other') answer.failure.kind = 'session';
    return { ...answer, ...fork, denials: readDenials(scratch, DENIALS) };
  } finally {
    listener.stop();
    signal.removeEventListener('abort', stop);
    remove(scratch);
    transcript.close();
  }
}

async function start(
  launcher: Launcher,
  agent: Agent,
  call: Call,
  request: ProcessRequest & Pick<Supervision, 'onLines'> & Pick<Reader, 'input'>,
) {
  const { cwd, limits, signal, onLines } = request;
  const { env, files, file = agent.program ?? '', ...command } = agent.launch(call);
  const takeBack = lendFiles(cwd, files);
  const idle = { ms: limits.idleSeconds * 1000, activeSince: (time: number) => changedSince(cwd, time) };
  return launch(
    launcher,
    {
      input: request.input,
      ...command,
      file,
      cwd,
      env: { ...env, KELIX_MODEL: agent.model, ...request.env, GIT_COMMITTER_EMAIL: AGENT_EMAIL },
    },
    {
      ...request.access,
      writable: [...request.access.writable, call.scratch],
      account: agent.account,
      keys: agent.keys,
    },
    { signal, timeoutMs: limits.timeoutSeconds * 1000, idle, onLines },
  ).finally(takeBack);
}

function answerOf(
  ending: Ending,
  { heard, said }: Listener,
  { prompt, signal }: ProcessRequest,
): Omit<Answer, 'denials'> {
  const output = tail(scrub(plain(said.text())), 2000).trimEnd();
  const answer = { ...ending, ...heard, final: ownWords(heard.final, prompt), output };
  if (ending.how === 'unstartable') {
    const message = `${oneLine(output)}. Check [agent] in kelix.toml; a script of your own must be committed and executable.`;
    return { ...answer, failure: { kind: 'setup', message } };
  }
  // Ending an agent that had said all that it had to say is no interruption.
  return ending.how === 'aborted' && !signal.aborted
    ? { ...answer, how: 'exit', exitCode: heard.failure ? 1 : 0 }
    : answer;
}
