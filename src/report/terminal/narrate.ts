import { inBrief } from '../../checks/causes.ts';
import type { EventOf, IterationEnded, Stored } from '../../state/events.ts';
import type { RunState } from '../../state/state.ts';
import { commandFor } from '../../state/way-through.ts';
import { gistWithLog } from '../../util/excerpt.ts';
import { count, duration, indent, lastLines, oneLine, tail } from '../../util/text.ts';
import { clockTime } from '../../util/time.ts';
import { describeFiled, describeOutcome, toneOf } from '../summary.ts';
import { VERDICT_WORDS, verdictAfter } from '../verdicts.ts';
import { machinesRow } from './live.ts';
import type { Row } from './row.ts';

const say = (tone: Row['tone'], text: string): Row[] => [{ tone, text }];

const NARRATORS: { [Type in Stored['type']]?: (event: EventOf<Type>, state?: RunState) => Row[] } = {
  warning: ({ message }) => say('warn', message),
  denied: ({ worker, command, reason }) =>
    say('warn', `${prefixOf(worker)}Denied \`${oneLine(command, 100)}\`: ${reason}`),
  baseline({ ok, checks, output, knownFailures = [] }) {
    const red = 'The checks FAIL on the run branch as it is, and nothing can land until a task fixes them:';
    if (!ok) return say('fail', `${red}\n${indent(inBrief(output))}`);
    const known = knownFailures.length ? `, apart from ${count(knownFailures.length, 'known failure')}` : '';
    return checks.length
      ? say('ok', `${count(checks.length, 'check')} ${known ? 'passed' : 'green'} on a clean checkout${known}`)
      : [];
  },
  canary: ({ warning }) => (warning ? say('warn', warning) : []),
  waiting: ({ worker, until, at, reason }) =>
    until
      ? say('warn', `${prefixOf(worker)}Waiting ${duration(until - at)}, until ${clockTime(until)}, for ${reason}`)
      : [],
  iteration_started: ({ worker, iteration, task }) =>
    say('progress', `${prefixOf(worker)}#${iteration} ${task.id}: ${task.title}`),
  iteration_ended(event, state) {
    const { outcome, output, sentinel, task } = event;
    const way = commandFor(task.id, event.needs);
    const saidComplete = sentinel && outcome === 'empty' && task.id !== 'goal';
    return [
      outcomeRow(event, state && verdictAfter(event.iteration, state)),
      ...(outcome === 'refused' && output ? say('dim', indent(gistWithLog(output, 8), '    ')) : []),
      ...((outcome === 'empty' || outcome === 'crashed') && output
        ? say('dim', indent(`It said: ${tail(lastLines(output, 4), 600)}`, '    '))
        : []),
      ...describeFiled(event).flatMap((text) => say('plain', `  ${text}`)),
      ...(way ? say('plain', `  If that is fine with you: ${way}`) : []),
      ...(saidComplete ? say('dim', '  It said KELIX COMPLETE, which ends nothing while tasks are open.') : []),
    ];
  },
  machines_changed: (event) => [machinesRow(event)],
  tip_moved: ({ why }) => say('info', `The run ${why}.`),
  renamed: ({ branch, baseBranch }) =>
    say('info', `The run is now on ${branch}, from ${baseBranch ?? 'a detached HEAD'}.`),
  records_changed: ({ why }) =>
    why === 'distilled' ? say('ok', 'The night gave new candidate skills: see `kelix skills list`.') : [],
  primed: ({ agent, why, base }) => say('ok', `Primed ${agent}, since ${why}. Its notes are in ${base.notes}`),
  base_dropped: ({ agent, why, left }) => (left ? [] : say('info', `The base of ${agent} is dropped: ${why}.`)),
  breaker_tripped: ({ worker, reason }) => (prefixOf(worker) ? say('fail', `${prefixOf(worker)}stops: ${reason}`) : []),
  recovering: () => say('warn', 'The last runner died. Keeping what it left.'),
};

/** The lines that tell of an event as it happens, for `run` and `watch`. `state` has the event folded in. */
export const narrate = (event: Stored, state?: RunState): Row[] => NARRATORS[event.type]?.(event as never, state) ?? [];

const prefixOf = (worker: string | undefined) => (worker && worker !== 'solo' ? `[${worker}] ` : '');

export const outcomeRow = (ended: IterationEnded, verdict?: keyof typeof VERDICT_WORDS): Row => ({
  tone: toneOf(ended),
  text: `${prefixOf(ended.worker)}#${ended.iteration} ${ended.task.id} ${describeOutcome(ended)} (${duration(ended.durationMs)})${verdict ? ` · ${VERDICT_WORDS[verdict]}` : ''}`,
});
