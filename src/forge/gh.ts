import { execa } from 'execa';
import { KelixError } from '../util/errors.ts';
import { findExecutable } from '../util/files.ts';
import { oneLine } from '../util/text.ts';
import { Api } from './api.ts';

/** There is no forge that Kelix can talk to. The exit code is 1 if that may pass by itself. */
export class NoForge extends KelixError {}

const NEEDS_LOGIN = 4;
const ANY_BYTES = '--allow-escape-sequences';

const runGh = (
  root: string,
  args: string[],
  { env, ...more }: { env?: object; input?: string; cancelSignal?: AbortSignal },
) =>
  execa('gh', args, {
    cwd: root,
    env: { NO_COLOR: '1', CLICOLOR_FORCE: '0', GH_FORCE_TTY: '', GH_NO_UPDATE_NOTIFIER: '1', GH_DEBUG: '', ...env },
    input: '',
    reject: false,
    timeout: 120_000,
    ...more,
  });

/** Empty without gh, or if that is not logged in there. It asks no server. */
export async function tokenOfGh(root: string, host: string, env = {}): Promise<string> {
  const { failed, stdout } = await runGh(root, ['auth', 'token', '--hostname', host], { env });
  return failed ? '' : stdout.trim();
}

/** Through the owner's own `gh api`, which every release of gh has. Without a host, that chooses one. */
export function ghApi(root: string, host: string | undefined, signal?: AbortSignal): Api {
  if (!findExecutable('gh'))
    throw new NoForge("gh was not found. Install GitHub's CLI, and log in with `gh auth login`.");
  const place = host ?? 'GitHub';
  const send = async (method: string, path: string, body?: object) => {
    const flags = [...(host ? ['--hostname', host] : []), ...(body ? ['--input', '-'] : [])];
    const call = (...more: string[]) =>
      runGh(root, ['api', '--include', '-X', method, ...flags, ...more, path], {
        input: JSON.stringify(body) ?? '',
        cancelSignal: signal,
      });
    const first = await call();
    // A new gh holds back a log with colours, and an old one does not know the flag.
    const ran = method === 'GET' && first.stderr.includes(ANY_BYTES) ? await call(ANY_BYTES) : first;
    const [, status, head = '', text = ''] = /^HTTP\S+ (\d+).*\n((?:.+\r?\n)*?)\r?\n([\s\S]*)/.exec(ran.stdout) ?? [];
    if (ran.exitCode === NEEDS_LOGIN)
      throw new KelixError(`gh is not logged in to ${place}. Run \`gh auth login\`, or set GH_TOKEN.`);
    if (!status) throw new KelixError(`${place} gave no answer: ${oneLine(ran.stderr) || 'gh gave no reason'}`, 1);
    const headers = [...head.matchAll(/^([\w-]+): ([ -~]*)/gm)].map(([, name = '', value = '']) => [name, value]);
    return { status: Number(status), headers: new Headers(Object.fromEntries(headers)), text };
  };
  const advice = 'The token needs to write contents, issues and pull requests, and to read checks and actions.';
  return new Api({ place, advice, paging: { query: 'per_page=100', size: 100 }, send }, signal);
}
