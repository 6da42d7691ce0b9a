import { execa } from 'execa';
import { version } from '../../package.json';
import { readIfThere } from '../util/files.ts';
import { hash, oneLine } from '../util/text.ts';
import type { Agent } from './types.ts';

/** Empty for a command of the owner's own, which might take --version for a prompt. */
export async function versionOf({ name, program }: Agent): Promise<string> {
  if (!program || name === 'cmd' || name === 'acp') return '';
  const { stdout } = await execa(program, ['--version'], { reject: false, timeout: 30_000, stdin: 'ignore' });
  return oneLine(String(stdout ?? ''), 60) || '(version unknown)';
}

/** All that shapes an agent's requests, by a name for the owner. A fork that differs in any of it cannot share its base's prefix. */
export async function fingerprintOf(agent: Agent): Promise<Record<string, string>> {
  if (!agent.forks) return {};
  // A blank is what the sandbox puts in the place of a missing file.
  const settings = agent.account?.settings
    .filter((path) => /(settings\.json|\.toml)$/.test(path))
    .map((path) => readIfThere(path)?.replace(/^\{\}\n$/, '') ?? '');
  return {
    "the CLI's version": await versionOf(agent),
    'the flags': hash(JSON.stringify(agent.forks)),
    "the CLI's settings and tools": hash(JSON.stringify(settings)),
    "Kelix's version": version,
  };
}
