import { RateLimited } from '../../forge/api.ts';
import { pause } from '../../util/async.ts';
import { KelixError } from '../../util/errors.ts';
import type { Auto } from './context.ts';
import { makePass } from './pass.ts';

/** `kelix auto`: passes until it is halted or its time has come, or just one without `everyMs`. */
export async function makePasses(auto: Auto, everyMs: number | undefined): Promise<void> {
  const { settings, halt, tracking } = auto;
  const { deadline = Number.POSITIVE_INFINITY } = settings.budget;
  const watch = setInterval(() => halt.obeyKillSwitch(settings.root), 200);
  try {
    halt.obeyKillSwitch(settings.root);
    while (!halt.end && Date.now() < deadline) {
      const began = Date.now();
      const notBefore = await tryPass(auto, everyMs === undefined);
      if (everyMs === undefined) return;
      const nextAt = Math.max(began + everyMs, Date.now() + everyMs / 10, notBefore);
      tracking.save({ nextAt });
      await pause(Math.min(nextAt, deadline) - Date.now(), halt.soon);
    }
  } finally {
    clearInterval(watch);
    tracking.save({ nextAt: undefined });
  }
}

/** Gives the time before which the forge wants no request. What may pass by itself is waited out. */
async function tryPass(auto: Auto, isOnly: boolean): Promise<number> {
  const { tracking, halt, warn, remote } = auto;
  const report = (problem: string | undefined) => {
    if (problem && (isOnly || problem !== tracking.state.problem)) warn(problem);
    tracking.save({ problem });
  };
  tracking.save({ nextAt: undefined, remote: remote.name });
  try {
    const spent = await makePass(auto);
    tracking.save({ passedAt: Date.now() });
    report(spent && `Work waits for tomorrow, since for today ${spent}.`);
    return 0;
  } catch (error) {
    if (!(error instanceof KelixError)) throw error;
    if (halt.end) return 0;
    if (isOnly || error.exitCode === 2) {
      tracking.save({ problem: error.message });
      throw error;
    }
    report(`${error.message} The next pass tries again.`);
    return error instanceof RateLimited ? error.until : 0;
  }
}
