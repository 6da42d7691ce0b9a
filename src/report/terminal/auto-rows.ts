import { type AutoState, type Followed, hasEnded } from '../../state/auto.ts';
import { oneLine } from '../../util/text.ts';
import { clockTime } from '../../util/time.ts';
import { describeCi, type PullNews } from '../pulls.ts';
import { VERDICT_WORDS } from '../verdicts.ts';
import { type Row, row, type Tone } from './row.ts';

const STAGES: Record<Followed['stage'], [words: string, tone: Tone]> = {
  asked: ['needs an answer', 'warn'],
  working: ['being worked on', 'progress'],
  open: ['open', 'info'],
  waiting: ['waiting', 'info'],
  merged: ['merged', 'ok'],
  dropped: ['closed without a merge', 'info'],
  stopped: ['stopped, since it is closed or has lost the label', 'info'],
};
const MOST_ENDED = 5;

export function followedRow(one: Followed): Row {
  const { id, title, stage, text, problem, pull, ci, verdict, url } = one;
  const [words, tone] = STAGES[stage];
  const facts = [words, ...(pull && !hasEnded(one) ? [verdict && VERDICT_WORDS[verdict], ci && describeCi(ci)] : [])];
  const where = stage === 'asked' ? (url ?? pull?.url ?? "Answer in the task's details.") : pull?.url;
  const lines = [text, problem, where].flatMap((line) => (line ? `  ${oneLine(line, 600)}` : []));
  return row(
    problem ? 'fail' : tone,
    [`${id}: ${oneLine(title, 80)} (${facts.filter(Boolean).join(', ')})`, ...lines].join('\n'),
  );
}

/** With what the forge has just said, and without work that a pass which died had under way. */
export function followedNow({ tasks }: AutoState, isLive: boolean, news: PullNews | undefined): Followed[] {
  const order = Object.keys(STAGES);
  return tasks
    .map((one): Followed => {
      const { state, ci = one.ci } = news?.get(one.pull?.url ?? '') ?? {};
      if (state === 'merged' || state === 'closed')
        return { ...one, stage: state === 'merged' ? state : 'dropped', text: undefined };
      return { ...one, ci, stage: one.stage === 'working' && !isLive ? 'waiting' : one.stage };
    })
    .sort(
      (a, b) => order.indexOf(a.stage) - order.indexOf(b.stage) || a.id.localeCompare(b.id, 'en', { numeric: true }),
    );
}

export function autoRows(state: AutoState, isLive: boolean, news?: PullNews): Row[] {
  const { passedAt, nextAt, problem } = state;
  const tasks = followedNow(state, isLive, news);
  const recent = tasks
    .filter(hasEnded)
    .sort((a, b) => b.at - a.at)
    .slice(0, MOST_ENDED);
  const now = !isLive ? 'is not running' : nextAt ? `makes its next pass at ${clockTime(nextAt)}` : 'is making a pass';
  return [
    row('heading', `kelix auto ${now}${passedAt ? `. The last one ended at ${clockTime(passedAt)}` : ''}`),
    ...(problem ? [row('warn', problem)] : []),
    ...[...tasks.filter((one) => !hasEnded(one)), ...recent].map(followedRow),
  ];
}
