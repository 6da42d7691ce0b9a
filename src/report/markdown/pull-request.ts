import { describeCost, describeSpend } from '../../state/ledger.ts';
import { gist } from '../../util/excerpt.ts';
import { indent, short, some } from '../../util/text.ts';
import { type Attention, aboutWork } from '../attention.ts';
import { commitsOf, describeProof, waiversOf } from '../proof.ts';
import { besideReading, readingList, reviewAdvice } from '../reading.ts';
import { headline, storiesOf, type TaskStory, untouched } from '../story.ts';
import { describeEffort, describeModels, landings, spendOf } from '../summary.ts';
import { describeVerdicts, type Judged, judgedWork, toRead, VERDICT_WORDS } from '../verdicts.ts';
import type { RunView, View } from '../view.ts';
import { describeReading } from './reading.ts';
import { tellStory } from './story.ts';
import { codeBlock, inert, part, table } from './syntax.ts';

/** GitHub refuses a body of over 65,536 characters. */
const ROOM = { reading: 15_000, attention: 9000, tasks: 16_000, stories: 17_000, known: 4000 };

function within(rows: string[], room: number): { shown: string[]; more: string[] } {
  let used = 0;
  const shown = rows.filter((row) => {
    used += row.length + 1;
    return used <= room;
  });
  return {
    shown,
    more: shown.length < rows.length ? [`And ${rows.length - shown.length} more: see \`kelix report\`.`] : [],
  };
}

function describeItem({ kind, text, output, next }: Attention): string {
  const way = next && kind !== 'flag' && !next.includes('…') ? next : undefined;
  const blocks = [output && gist(output, 8), way].flatMap((block) => (block ? indent(codeBlock(block)) : []));
  return [`- **${kind}:** ${inert(text, 1000)}`, ...blocks].join('\n');
}

function readingPart(work: Judged[], run: RunView): string[] {
  const { shown, more } = within(
    readingList(work, run).map((one) => describeReading(one, inert)),
    ROOM.reading,
  );
  return [...part('To read', shown), ...more, ...reviewAdvice(work, run)];
}

/** The morning report as a pull request's body. */
export function reportMarkdown(view: View, run: RunView): string {
  const { state, status, reason, events } = run;
  const stories = storiesOf(view);
  const work = judgedWork(view);
  const attention = within(besideReading(aboutWork(view), work).map(describeItem), ROOM.attention);
  const allIsWell = toRead(work).length ? [] : ['Nothing is blocked, flagged, denied or flaky.'];
  const rows = stories.map(({ id, title, key, status: outcome, judged, proof, iterations, spend }) => {
    const landed = commitsOf(key, landings(events));
    const checks = landed
      .at(-1)
      ?.checks?.map(({ command }) => inert(command, 60))
      .join(', ');
    const commits = landed
      .map(({ commit = '', verified }) => `${short(commit)}${verified ? '' : ' (unverified)'}`)
      .join(' ');
    return [
      inert(`${id}: ${title}`),
      landed.length > 0 &&
      run.standing.run === 'open' &&
      landed.every(({ iteration }) => run.standing.landings.get(iteration) === 'merged')
        ? `${outcome}, merged`
        : [outcome, ...(judged ? [VERDICT_WORDS[judged.verdict]] : [])].join(', '),
      proof ? inert([describeProof(proof), ...waiversOf(landed)].join('; ')) : '',
      commits,
      checks ?? '',
      String(iterations.length),
      spend ? describeCost(spend) : 'unknown',
    ];
  });
  const tasks = within(
    rows.map((cells) => `| ${cells.join(' | ')} |`),
    ROOM.tasks,
  );
  const known = within(
    state.knownFailures.map((name) => `- ${inert(name)}`),
    ROOM.known,
  );
  const told = within(
    stories.map((story) => `### ${inert(`${story.id}: ${story.title}`)}\n\n${tellStory(story, run)}`),
    ROOM.stories,
  );
  const waiting = untouched(view, stories).map(({ id }) => id);
  const blocks = [
    `# Kelix: ${work.length ? `${describeVerdicts(work)} (${headline(stories)})` : headline(stories)}`,
    `Run ${state.id} is **${status}**${reason && `: ${inert(reason)}`}.`,
    `Branch ${inert(state.branch)}${run.standing.run === 'open' ? '' : ` (${run.standing.run})`}: ${describeEffort(run)}; ${describeSpend(spendOf(events))}.`,
    ...readingPart(work, run),
    ...part('Needs you', attention.shown.length ? attention.shown : allIsWell),
    ...attention.more,
    ...part(
      'Tasks',
      rows.length
        ? [
            table(
              ['Task', 'Outcome', 'Proof', 'Commits', 'Checks passed', 'Iterations', 'Cost'],
              rows.slice(0, tasks.shown.length),
            ),
          ]
        : [],
    ),
    ...tasks.more,
    ...(waiting.length ? [`Not started: ${inert(some(waiting, 20))}.`] : []),
    ...part('Task by task', told.shown, '\n\n'),
    ...told.more,
    ...part(
      'Spend by model',
      describeModels(events).map((line) => `- ${inert(line)}`),
    ),
    ...part('Known failures', known.shown),
    ...known.more,
  ];
  return `${blocks.join('\n\n')}\n`;
}

/** The body of a pull request for one task. `stories` are its own, and those of the tasks that land with it. */
export function taskMarkdown(view: View, run: RunView, stories: TaskStory[]): string {
  const work = stories.flatMap(({ judged }) => judged ?? []);
  const items = besideReading(aboutWork(view), work).filter(({ task }) => stories.some(({ id }) => id === task));
  const told = stories.map((story) => {
    const proof =
      story.proof &&
      inert(
        [describeProof(story.proof, 10), ...waiversOf(commitsOf(story.key, landings(run.events)))].join('; '),
        1000,
      );
    return [
      `## ${inert(`${story.id}: ${story.title}`)}`,
      `**Outcome:** ${story.status}${proof ? `, ${proof}` : ''}.`,
      tellStory(story, run),
    ].join('\n\n');
  });
  const blocks = [
    ...(work.length ? [`**${describeVerdicts(work)}**`] : []),
    ...readingPart(work, run),
    ...part('Needs you', within(items.map(describeItem), ROOM.attention).shown),
    ...within(told, ROOM.stories + ROOM.tasks).shown,
    `From Kelix run ${run.state.id}. What Kelix pushed to this branch has passed the project's checks on a clean checkout.`,
  ];
  return `${blocks.join('\n\n')}\n`;
}
