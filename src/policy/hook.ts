import { appendFileSync } from 'node:fs';
import { selfCommand } from '../process/self.ts';
import { scrub } from '../secrets/secrets.ts';
import { MB, parseJson, readUntrusted } from '../util/files.ts';
import { oneLine, shellQuote } from '../util/text.ts';
import { isCredentialFile } from './denials.ts';
import type { Policy } from './policy.ts';
import { reasonToDeny } from './policy.ts';

// The command policy as a hook that an agent CLI calls before each command.

const DEADLINE_SECONDS = 20;
/** For the CLI's own timeout, after which most of them let the command run. */
export const HOOK_TIMEOUT_SECONDS = 60;

/** A shell command that reads a tool call as JSON. Whatever goes wrong inside, it exits 2 with a reason, which blocks the call. */
export function hookCommand(policy: Policy, log: string): string {
  const check = [
    ...selfCommand(),
    'policy',
    'hook',
    Buffer.from(JSON.stringify({ policy, log })).toString('base64url'),
  ];
  const script = [
    'exec 3<&0',
    '"$@" <&3 & check=$!',
    `(sleep ${DEADLINE_SECONDS}; kill -9 $check) >/dev/null 2>&1 3<&- & timer=$!`,
    'wait $check',
    'code=$?',
    'kill $timer 2>/dev/null',
    '[ $code = 0 ] && exit 0',
    '[ $code = 3 ] || echo "Kelix could not check this command, so it is denied." >&2',
    'exit 2',
  ];
  return ['/bin/sh', '-c', script.join('; '), 'kelix-policy', ...check].map(shellQuote).join(' ');
}

export interface Denial {
  command: string;
  reason: string;
}

/** Judges one tool call, and notes a denial for the runner: some CLIs leave it out of their stream. */
export function answerHook({ policy, log }: { policy: Policy; log?: string }, input: string): Denial | undefined {
  const denial = judgeCall(parseJson<{ tool_input?: Record<string, unknown> }>(input)?.tool_input, policy);
  if (denial && log) appendFileSync(log, `${JSON.stringify({ ...denial, command: oneLine(scrub(denial.command)) })}\n`);
  return denial;
}

function judgeCall(call: Record<string, unknown> | undefined, policy: Policy): Denial | undefined {
  if (!call) return { command: '', reason: 'the tool call could not be read' };
  const given = call.command ?? call.cmd;
  if (given !== undefined) {
    const command = Array.isArray(given) ? given.map((word) => shellQuote(String(word))).join(' ') : String(given);
    const reason = reasonToDeny(command, policy);
    return reason === undefined ? undefined : { command, reason };
  }
  const path = String(call.file_path ?? call.filePath ?? call.path ?? '');
  return isCredentialFile(path, { cwd: undefined, readable: policy.readable })
    ? { command: `read ${path}`, reason: 'it reads a credential file' }
    : undefined;
}

/** The agent can write to this log too, so it is read as untrusted text. */
export function readDenials(folder: string, name: string): Denial[] {
  return (readUntrusted(folder, name, MB) ?? '')
    .split('\n')
    .slice(0, 100)
    .flatMap((line) => {
      const denial = parseJson<Denial>(line);
      return denial ? { command: oneLine(String(denial.command)), reason: oneLine(String(denial.reason)) } : [];
    });
}
