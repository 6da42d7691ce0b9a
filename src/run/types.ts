import type { Agent, Failure } from '../agents/types.ts';
import type { BacklogFile } from '../backlog/file.ts';
import type { Roadmap } from '../backlog/roadmap.ts';
import type { Dependencies } from '../checks/dependencies.ts';
import type { Config } from '../config/schema.ts';
import type { Checkout } from '../git/checkout.ts';
import type { RunRepository } from '../git/run-repository.ts';
import type { Worktree } from '../git/worktree.ts';
import type { Recall } from '../memory/recall.ts';
import type { Gate } from '../queue/gate.ts';
import type { Tripwire } from '../queue/tripwire.ts';
import type { Site } from '../sandbox/launcher.ts';
import type { Protection } from '../sandbox/sandbox.ts';
import type { Halt } from '../state/halt.ts';
import type { Journal } from '../state/journal.ts';
import type { Board } from '../state/live-backlog.ts';
import type { Budget } from '../worker/budget.ts';
import type { Role } from './fleet/roles.ts';
import type { Primer } from './prime/primer.ts';
import type { Schedule } from './schedule.ts';

/** Until when each agent is not to be called, and why. */
type Rests = Map<string, { until: number; failure: Failure }>;

export interface WorkerPlan {
  id: string;
  /** Its own agent, then the fallbacks. */
  agents: [Agent, ...Agent[]];
  role?: Role;
}

/** All that is settled, and checked, before a run exists. */
export interface Plan {
  checkout: Checkout;
  config: Config;
  template: string;
  prompts: Record<'review' | 'prime' | 'rebase' | 'delta' | 'distil', string>;
  roadmap: Roadmap;
  prime: boolean;
  staleClaimMs: number;
  backlog: BacklogFile | undefined;
  workers: WorkerPlan[];
  /** For each worker. With 0 the run is only primed. */
  maxIterations: number;
  /** Empty under --no-verify. */
  commands: string[];
  budget: Budget;
  protection: Protection;
  goal?: string;
  force: boolean;
  fresh: boolean;
  notices: string[];
}

/** The parts that the workers share. */
export interface Run {
  plan: Plan;
  site: Site;
  halt: Halt;
  journal: Journal;
  repository: RunRepository;
  board: Board;
  gate: Gate;
  schedule: Schedule;
  rests: Rests;
  /** The cost caps of the calls under way, by worker. */
  reserved: Map<string, number>;
  recall: Recall;
  primer: Primer;
  tripwire: Tripwire | undefined;
}

export interface Worker extends WorkerPlan {
  worktree: Worktree;
  dependencies: Dependencies;
}
