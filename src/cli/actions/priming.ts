import { withLock } from '../../project/lock.ts';
import { type PrimeRequest, postPrimeRequest } from '../../project/requests.ts';
import { loadView, type RunView } from '../../report/view.ts';
import { expireBases } from '../../run/prime/primer.ts';
import { preflight } from '../../run/start/preflight.ts';
import { openJournal } from '../../state/journal.ts';
import { say } from '../terminal/output.ts';
import { runNight } from './night.ts';

/** `kelix prime`. Returns the exit code. */
export async function prime(root: string, request: PrimeRequest | undefined): Promise<number> {
  const { run } = await loadView(root);
  const primed = run?.standing.run === 'open' && run.state.bases.size > 0 ? run : undefined;
  if (!request) return primeNow(root, primed, 0);
  if (!primed) {
    say('info', 'There is no base. `kelix prime` makes one.');
    return request === 'expire' ? 0 : 1;
  }
  if (primed.live) {
    postPrimeRequest(primed.folder, request);
    say('ok', `The run will ${request} its base before the next iteration.`);
    return 0;
  }
  if (request === 'rebase') return primeNow(root, primed, primed.state.primings + 1, request);
  await withLock(root, 'prime', async () => expireBases(openJournal(primed)));
  say('ok', 'The base is dropped. The next primed run makes a new one.');
  return 0;
}

/** It has worked if the run then has a base, and has made at least `least` of them. */
async function primeNow(
  root: string,
  primed: RunView | undefined,
  least: number,
  request?: PrimeRequest,
): Promise<number> {
  const settings = await preflight(root, { prime: true, goal: primed?.state.goal });
  if (request && primed) postPrimeRequest(primed.folder, request);
  await runNight({ ...settings, maxIterations: 0 }, 'prime');
  const state = (await loadView(root, { runId: primed?.state.id })).run?.state;
  return state?.bases.size && state.end?.status === 'max_iterations' && state.primings >= least ? 0 : 1;
}
