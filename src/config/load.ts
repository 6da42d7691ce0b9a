import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { PATHS } from './paths.ts';
import { type Config, configSchema } from './schema.ts';
import { readToml } from './toml.ts';

export const configFile = (root: string): string | undefined =>
  [PATHS.config, 'kelix.toml'].find((path) => existsSync(join(root, path)));

export function loadConfig(root: string): Config {
  const file = configFile(root);
  return file ? readToml(root, file, configSchema) : configSchema.parse({});
}
