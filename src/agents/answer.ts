import * as z from 'zod';
import { sessionSchema } from '../state/events.ts';
import { UNKNOWN_USAGE, usageSchema } from '../state/ledger.ts';
import { oneLine } from '../util/text.ts';
import { type Agent, type Failure, failureSchema } from './types.ts';

/** How an agent's process ended, and what it said. */
export const answerSchema = z.object({
  how: z.enum(['exit', 'timeout', 'idle', 'aborted', 'unstartable']),
  exitCode: z.number(),
  durationMs: z.number(),
  /** Its last message, without any echo of the prompt. */
  final: z.string(),
  rationale: z.string().optional(),
  failure: failureSchema.optional(),
  /** The end of its transcript. */
  output: z.string(),
  usage: usageSchema,
  model: z.string().nullable().optional(),
  warning: z.string().optional(),
  /** The commands that the policy kept from running. */
  denials: z.array(z.object({ command: z.string(), reason: z.string() })),
  /** Its conversation, if that was to be kept. */
  session: sessionSchema.optional(),
  cacheHit: z.boolean().nullable().optional(),
});

export type Answer = z.infer<typeof answerSchema>;

export const NO_ANSWER: Answer = {
  how: 'exit',
  exitCode: 1,
  durationMs: 0,
  final: '',
  output: '',
  usage: UNKNOWN_USAGE,
  denials: [],
};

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
