import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { SENTINEL } from '../../policy/untrusted.ts';
import { KelixError } from '../../util/errors.ts';
import { isExecutable, namesIn } from '../../util/files.ts';
import { plainReader } from '../plain.ts';
import type { Adapter, AgentSettings } from '../types.ts';

/** Runs the executables of a folder in name order, one for each call. After the last it only says the sentinel. */
export function mock({ root, mockDir }: AgentSettings): Adapter {
  const folder = resolve(root, mockDir);
  if (!mockDir || !existsSync(folder)) {
    throw new KelixError(
      `the mock adapter needs a folder of executable scripts${mockDir ? `, and ${folder} does not exist` : ''}. Set [agent] mock_dir.`,
    );
  }
  const scripts = namesIn(folder)
    .map((name) => join(folder, name))
    .filter(isExecutable);
  return {
    program: undefined,
    mostCalls: scripts.length,
    reader: () => plainReader(),
    launch({ prompt, earlierCalls }) {
      const file = scripts[earlierCalls];
      return file ? { file, args: [], input: prompt } : { file: '/bin/echo', args: [SENTINEL] };
    },
  };
}
