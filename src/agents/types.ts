import type { Readable } from 'node:stream';
import * as z from 'zod';
import type { AdapterName } from '../config/schema.ts';
import type { Account } from '../sandbox/account.ts';
import type { Session } from '../state/events.ts';
import type { Usage } from '../state/ledger.ts';

export const failureSchema = z.object({
  kind: z.enum(['limit', 'outage', 'auth', 'billing', 'setup', 'budget', 'session', 'other']),
  message: z.string(),
  /** When a limit ends, in epoch milliseconds, if the provider said. */
  until: z.number().optional(),
});

export type Failure = z.infer<typeof failureSchema>;
export type FailureKind = Failure['kind'];

export type AgentEvent =
  | { type: 'text'; text: string }
  /** A line from the CLI itself, not from the model. */
  | { type: 'aside'; text: string }
  | { type: 'tool'; name: string; detail: string }
  | { type: 'tool_result'; ok: boolean; output: string }
  /** The totals so far. */
  | { type: 'usage'; usage: Usage }
  /** Null if it is not the one that was asked for, and unknown. */
  | { type: 'model'; model: string | null }
  /** For the owner, who is told once. */
  | { type: 'warning'; message: string }
  | { type: 'session'; id: string }
  /** What the provider's cache did for one response of the main conversation. */
  | { type: 'cache'; read: number; written: number; keptMs: number }
  /** The agent has finished a turn. A later one replaces it. */
  | { type: 'final'; text: string }
  /** It has no more to say, but does not exit by itself. */
  | { type: 'over' }
  /** `hopeless` ends the process, which would otherwise go on retrying. */
  | { type: 'failure'; failure: Failure; hopeless?: boolean };

export interface Reader {
  lines(text: string, stream: 'stdout' | 'stderr'): AgentEvent[];
  /** `exitCode` is undefined if the runner ended the process. */
  end(exitCode: number | undefined): AgentEvent[];
  /** Its raw stream is worth keeping beside the transcript. */
  structured: boolean;
  /** For one that answers the agent: what goes to its standard input, a way to end its turn, and a wait for its last event. */
  input?: Readable;
  cancel?(): Promise<void>;
  settle?(): Promise<void>;
}

/** `from` forks a conversation, and `keep` saves this one so that it can be forked. */
export interface SessionUse {
  from?: Session;
  keep?: true;
}

export interface Call {
  prompt: string;
  cwd: string;
  /** A folder outside the worktree, deleted after the call. */
  scratch: string;
  /** The most that this call may cost, for a CLI that can stop itself. */
  maxCostUsd?: number;
  /** The shell command that applies the command policy to a tool call. */
  hook: string;
  /** The same policy in this process, for a tool call's arguments. */
  allows(input: unknown): boolean;
  session?: SessionUse;
  /** How many calls this worker has made to this agent before. */
  earlierCalls: number;
}

export interface Launch {
  /** The adapter's program, if absent. */
  file?: string;
  args: string[];
  input?: string;
  env?: Record<string, string>;
  /** Files that it needs in the worktree, by their path there. They are gone before the candidate is taken. */
  files?: Record<string, string>;
}

export interface AgentSettings {
  root: string;
  command: string;
  /** Empty for the CLI's usual name. */
  bin: string;
  args: string[];
  /** Empty for the CLI's default. */
  model: string;
  mockDir: string;
  allowOverage: boolean;
  denyExtra: string[];
  mcpServers: string[];
}

/** Builds a command and reads its output. Everything else is the same for every agent. */
export interface Adapter {
  /** The executable that has to exist before a run starts. */
  program: string | undefined;
  reports?: ('cost' | 'tokens')[];
  /** Only a call shows whether it does report them. */
  mayNotReport?: true;
  /** It calls the hook before each command. */
  hooked?: true | 'if it asks';
  /** Set if it can fork a conversation: the flags and variables that shape its requests. */
  forks?: string[];
  /** After this many calls it has nothing more to say. */
  mostCalls?: number;
  launch(call: Call): Launch;
  /** `hear` takes the events that no line leads to at once. */
  reader(call: Call, hear: (event: AgentEvent) => void): Reader;
}

export interface Agent extends Adapter {
  name: AdapterName;
  /** Its name and model. Agents with the same label share a usage limit. */
  label: string;
  model: string;
  account?: Account;
  /** The credential variables that it keeps. */
  keys: string[];
}
