import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import * as z from 'zod';
import type { AgentChoice } from '../../agents/registry.ts';
import { PATHS } from '../../config/paths.ts';
import { ADAPTER_NAMES } from '../../config/schema.ts';
import { readToml } from '../../config/toml.ts';
import { KelixError } from '../../util/errors.ts';
import type { Role } from './roles.ts';
import { roleNamed } from './roles.ts';

const MOST_WORKERS = 64;
const name = z.string().trim().regex(/./, 'must not be empty');

export const fleetSchema = z.strictObject({
  fleet: z
    .strictObject({
      max_iterations: z.int().min(1).default(10).describe('Iterations for each worker.'),
      stale_claim_s: z
        .number()
        .gt(0)
        .default(900)
        .describe('Accepted, and has no effect: a task is never taken from a worker that is still at it.'),
    })
    .prefault({}),
  agents: z
    .array(
      z.strictObject({
        id: name.describe("The worker's name."),
        role: name.default('builder').describe('`builder`, `verifier`, `fixer`, `scribe` or one of your own.'),
        adapter: z.enum(ADAPTER_NAMES).optional().describe('Its agent, if not the one in kelix.toml.'),
        model: z.string().optional().describe('Its model.'),
      }),
    )
    .max(MOST_WORKERS)
    .default([])
    .superRefine((agents, context) => {
      const at = agents.findIndex(({ id }, index) => agents.findIndex((other) => other.id === id) < index);
      if (at >= 0)
        context.addIssue({
          code: 'custom',
          path: [at, 'id'],
          message: `"${agents[at]?.id}" is used twice. Give each agent its own`,
        });
    }),
  roles: z
    .record(
      z.string(),
      z.strictObject({ prompt: z.string().default('').describe('Adds a role, or replaces a built-in one.') }),
    )
    .default({}),
});

export interface Fleet {
  members: (AgentChoice & { id: string; role: Role })[];
  /** Undefined leaves it to kelix.toml. */
  maxIterations?: number;
}

/** `size` asks for that many builders in place of the file's agents. */
export function loadFleet(root: string, given: string | undefined, size: number | undefined): Fleet {
  const file = given ?? PATHS.fleet;
  const exists = existsSync(resolve(root, file));
  if (!exists && (given || !size))
    throw new KelixError(`there is no ${file}. Write it, or give the number of workers: \`kelix fleet --agents 3\`.`);
  const { fleet, agents, roles } = readToml(root, file, fleetSchema);
  const listed: typeof agents = size
    ? Array.from({ length: size }, (_, index) => ({ id: `a${index + 1}`, role: 'builder' }))
    : agents;
  if (listed.length === 0)
    throw new KelixError(`${file} names no agent. Add an [[agents]] table with an id, or give --agents N.`);
  return {
    members: listed.map(({ id, role, adapter, model }) => ({
      id,
      agent: adapter,
      model,
      role: roleNamed(root, role, roles[role]?.prompt),
    })),
    maxIterations: exists ? fleet.max_iterations : undefined,
  };
}
