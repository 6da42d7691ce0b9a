import { loadConfig } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import { Checkout } from '../git/checkout.ts';

/** What a command works on. It is read once, and handed down. */
export interface Project {
  root: string;
  config: Config;
  /** The backlog's path, from the root. */
  planFile: string;
  checkout: Checkout;
}

export async function openProject(root: string, config = loadConfig(root)): Promise<Project> {
  return { root, config, planFile: config.loop.plan_file, checkout: await Checkout.open(root) };
}
