import type { IterationEnded, Stored } from '../../state/events.ts';
import { count, duration, gist, indent, lastLines, oneLine } from '../../util/text.ts';
import { clockTime } from '../../util/time.ts';
import { describeOutcome, toneOf } from '../summary.ts';
import type { Row } from './status-text.ts';

/** The lines that tell of an event as it happens, for `run` and `watch`. */
export function narrate(event: Stored): Row[] {
  const say = (tone: Row['tone'], text: string): Row[] => [{ tone, text }];
  const who = 'worker' in event ? prefixOf(event.worker) : '';
  switch (event.type) {
    case 'warning':
      return say('warn', event.message);
    case 'denied':
      return say('warn', `${who}Denied \`${oneLine(event.command, 100)}\`: ${event.reason}`);
    case 'baseline':
      if (!event.ok)
        return say(
          'fail',
          `The checks FAIL before any agent has worked, and nothing can land until a task fixes them:\n${indent(lastLines(event.output, 1 + 12))}`,
        );
      return event.checks.length ? say('ok', `${count(event.checks.length, 'check')} green on a clean checkout`) : [];
    case 'waiting':
      return event.until
        ? say(
            'warn',
            `${who}Waiting ${duration(event.until - event.at)}, until ${clockTime(event.until)}, for ${event.reason}`,
          )
        : [];
    case 'iteration_started':
      return say('progress', `${who}#${event.iteration} ${event.task.id}: ${event.task.title}`);
    case 'iteration_ended': {
      const ignored =
        event.sentinel && event.outcome === 'empty' && event.task.id !== 'goal'
          ? say('dim', '  It said KELIX COMPLETE, which ends nothing while tasks are open.')
          : [];
      const output =
        event.outcome === 'refused' && event.output ? say('dim', indent(gist(event.output, 4), '    ')) : [];
      return [outcomeRow(event), ...output, ...ignored];
    }
    case 'tip_moved':
      if (event.why.startsWith('propose'))
        return say('ok', 'The night gave new candidate skills: see `kelix skills list`.');
      return event.adopted || event.why.endsWith('commits') ? say('info', `The run ${event.why}.`) : [];
    case 'primed':
      return say('ok', `Primed ${event.agent}, since ${event.why}. Its notes are in ${event.base.notes}`);
    case 'base_dropped':
      return event.left ? [] : say('info', `The base of ${event.agent} is dropped: ${event.why}.`);
    case 'breaker_tripped':
      return who ? say('fail', `${who}stops: ${event.reason}`) : [];
    case 'recovering':
      return say('warn', 'The last runner died. Keeping what it left.');
    default:
      return [];
  }
}

const prefixOf = (worker: string | undefined) => (worker && worker !== 'solo' ? `[${worker}] ` : '');

export const outcomeRow = (ended: IterationEnded): Row => ({
  tone: toneOf(ended),
  text: `${prefixOf(ended.worker)}#${ended.iteration} ${ended.task.id} ${describeOutcome(ended)} (${duration(ended.durationMs)})`,
});
