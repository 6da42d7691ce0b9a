import { loadView } from '../report/view.ts';
import { preflight } from '../run/preflight.ts';
import { expireBases } from '../run/prime/primer.ts';
import { scrub } from '../secrets/secrets.ts';
import { newestRun, openJournal } from '../state/journal.ts';
import { withLock } from '../state/lock.ts';
import type { PrimeRequest } from '../state/requests.ts';
import { postPrimeRequest } from '../state/requests.ts';
import { runNight } from './night.ts';
import { say } from './terminal/output.ts';

/** `kelix prime`. Returns the exit code. */
export async function prime(root: string, request: PrimeRequest | undefined): Promise<number> {
  const { run } = await loadView(root);
  const primed = run?.standing === 'open' && run.state.bases.size > 0 ? run : undefined;
  if (request && !primed) {
    say('info', 'There is no base. `kelix prime` trains one.');
    return request === 'expire' ? 0 : 1;
  }
  if (request && primed?.live) {
    postPrimeRequest(primed.folder, request);
    say('ok', `The run will ${request} its base before the next iteration.`);
    return 0;
  }
  if (request === 'expire' && primed) {
    await withLock(root, 'prime', async () => expireBases(openJournal(primed, { clean: scrub })));
    say('ok', 'The base is dropped. The next primed run trains a new one.');
    return 0;
  }
  const plan = await preflight(root, { prime: true, goal: primed?.state.goal });
  if (request && primed) postPrimeRequest(primed.folder, request);
  await runNight({ ...plan, maxIterations: 0 }, 'prime');
  const state = newestRun(root)?.state;
  return state?.bases.size &&
    state.end?.status === 'max_iterations' &&
    (!request || state.trainings > (primed?.state.trainings ?? 0))
    ? 0
    : 1;
}
