import { dailyBudget } from '../../call/budget.ts';
import { makePasses } from '../../commands/auto/auto.ts';
import type { Auto } from '../../commands/auto/context.ts';
import { Tracking } from '../../commands/auto/tracking.ts';
import { remoteOf } from '../../forge/remote.ts';
import { Halt } from '../../project/halt.ts';
import { withLock } from '../../project/lock.ts';
import { readStop } from '../../project/requests.ts';
import { createNotifier } from '../../report/notify.ts';
import { followedRow } from '../../report/terminal/auto-rows.ts';
import { loadFleet } from '../../run/fleet/config.ts';
import { preflight, type RunOptions } from '../../run/start/preflight.ts';
import { count, duration } from '../../util/text.ts';
import { say } from '../terminal/output.ts';
import { openProgress } from '../terminal/progress.ts';
import { haltOnSignals } from '../terminal/signals.ts';

export interface AutoFlags extends RunOptions {
  once?: boolean;
  every: number;
  agents?: number;
  remote?: string;
}

export async function runAuto(root: string, flags: AutoFlags): Promise<number> {
  // Nobody is there to type a password, or to end a push that has stalled.
  Object.assign(process.env, {
    GIT_TERMINAL_PROMPT: '0',
    GIT_HTTP_LOW_SPEED_LIMIT: '1',
    GIT_HTTP_LOW_SPEED_TIME: '300',
  });
  const fleet = (flags.agents ?? 1) > 1 ? loadFleet(root, undefined, flags.agents) : undefined;
  const given = await preflight(root, { ...flags, isAuto: true }, fleet && { members: fleet.members });
  const { checkout, config, workers } = given;
  const { budget, dailyMs } = dailyBudget(config, flags);
  const settings = { ...given, budget, notices: [], prime: false };
  const remote = remoteOf(checkout, (await checkout.branch()) ?? '', flags.remote);
  return withLock(root, 'auto', async () => {
    const progress = await openProgress();
    const warn = (text: string) => progress.printAbove([{ tone: 'warn', text }]);
    const halt = new Halt();
    haltOnSignals(halt, warn);
    const notifier = createNotifier(root, config.notify.command, warn);
    const tracking = new Tracking(root, (now, before) => {
      const [row, earlier] = [followedRow(now), before && followedRow(before)];
      if (row.text !== earlier?.text && (now.stage !== 'waiting' || now.text || now.problem))
        progress.printAbove([row]);
      const { id: task, title, stage, pull } = now;
      if (stage === 'merged' && before?.verdict && before.stage !== 'merged')
        notifier.post({ event: 'merged', task, title, url: pull?.url, text: `${pull?.url} is merged: ${title}` });
    });
    const show: Auto['show'] = (event, state) => {
      progress.show(event, state);
      if (event.type === 'waiting') notifier.tell(event, state);
    };
    const often = flags.once ? 'one pass' : `a pass every ${duration(flags.every)}`;
    say(
      'info',
      `Following the label "${config.auto.label}" with ${count(workers.length, `${workers[0]?.agents[0].label} agent`)}: ${often}.`,
    );
    say('info', `It builds on the default branch of ${remote.name}, so push what it needs from your checkout.`);
    for (const text of [given.protection.warning ?? [], given.notices].flat()) warn(text);
    try {
      const auto = { settings, remote, dailyMs, halt, tracking, show, warn, notify: notifier.post };
      await makePasses(auto, flags.once ? undefined : flags.every);
    } finally {
      progress.close();
      await notifier.finish(undefined);
    }
    return conclude(root, halt, flags);
  });
}

function conclude(root: string, { end }: Halt, { once }: AutoFlags): number {
  if (end)
    say('info', `It has ended, since ${end.reason}.${readStop(root) ? ' `kelix stop --clear` lifts that.' : ''}`);
  else if (once) say('ok', 'The pass is made. `kelix status` shows where each task stands.');
  return end && once ? 1 : 0;
}
