import type { AdapterName } from '../config/schema.ts';

/** Null is "not reported", which is never the same as zero. */
export interface Usage {
  input: number | null;
  output: number | null;
  cacheRead: number | null;
  cacheWrite: number | null;
  costUsd: number | null;
}

export type FailureKind = 'limit' | 'outage' | 'auth' | 'billing' | 'setup' | 'budget' | 'session' | 'other';

export interface Failure {
  kind: FailureKind;
  message: string;
  /** When a limit ends, in epoch milliseconds, if the provider said. */
  until?: number;
}

export type AgentEvent =
  | { type: 'text'; text: string }
  | { type: 'tool'; name: string; detail: string }
  | { type: 'tool_result'; ok: boolean; output: string }
  /** The totals so far. */
  | { type: 'usage'; usage: Usage }
  | { type: 'model'; model: string }
  /** The agent has finished a turn. A later one replaces it. */
  | { type: 'final'; text: string }
  /** `hopeless` ends the process, which would otherwise go on retrying. */
  | { type: 'failure'; failure: Failure; hopeless?: boolean };

export interface Reader {
  lines(text: string, stream: 'stdout' | 'stderr'): AgentEvent[];
  /** `exitCode` is undefined if the runner ended the process. */
  end(exitCode: number | undefined): AgentEvent[];
  /** Its raw stream is worth keeping beside the transcript. */
  structured: boolean;
}

export interface Call {
  prompt: string;
  cwd: string;
  /** A folder outside the worktree, deleted after the call. */
  scratch: string;
}

export interface Launch {
  file: string;
  args: string[];
  input?: string;
  env?: Record<string, string>;
}

export interface AgentSettings {
  adapter: AdapterName;
  root: string;
  command: string;
  args: string[];
  mockDir: string;
}

/** Builds a command and reads its output. Everything else is the same for every agent. */
export interface Adapter {
  /** The executable that has to exist before a run starts. */
  program: string | undefined;
  launch(call: Call): Launch;
  reader(call: Call): Reader;
}

export interface Agent extends Adapter {
  name: AdapterName;
}
