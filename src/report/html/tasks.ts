import { numbered } from '../../config/paths.ts';
import { doubtsOf, wordsOf } from '../../evidence/verdict.ts';
import type { Check, Denied, IterationEnded } from '../../state/events.ts';
import { describeCost, describeSpend, tokensOf } from '../../state/ledger.ts';
import { commandFor } from '../../state/way-through.ts';
import { clip, count, duration, short, tail } from '../../util/text.ts';
import type { Diff } from '../diffs.ts';
import { waiversOf } from '../proof.ts';
import type { TaskStory } from '../story.ts';
import { describeCheck, remarksOf } from '../story.ts';
import { describeOutcome } from '../summary.ts';
import { VERDICT_WORDS } from '../verdicts.ts';
import { diffBlock } from './diff.ts';
import { classOf, html, type Markup, prose } from './markup.ts';

const TONES = { done: 'good', blocked: 'bad', held: 'warn', open: 'warn', dropped: 'warn' };

export function taskCard(story: TaskStory, diffs: Map<string, Diff>, denials: Denied[]): Markup {
  const {
    id,
    title,
    status,
    judged,
    diagnosis,
    details,
    answers = [],
    commands = [],
    proof,
    iterations,
    spend,
  } = story;
  const own = iterations.flatMap(({ commit = '' }) => diffs.get(commit) ?? []);
  const sum = (key: 'added' | 'removed') => own.reduce((total, diff) => total + diff[key], 0);
  const facts = [
    proof && html`<span class="${proof.state}">${proof.state}</span>`,
    own.length > 0 && html`<span><ins>+${sum('added')}</ins> <del>−${sum('removed')}</del></span>`,
    html`<span>${count(iterations.length, 'iteration')}</span>`,
    html`<span>${duration(iterations.reduce((total, { durationMs }) => total + durationMs, 0))}</span>`,
    spend && spend.costUsd !== null && html`<span>${describeCost(spend)}</span>`,
  ];
  const files = [...new Set(own.flatMap((diff) => diff.files))];
  const isToRead = judged?.verdict === 'read';
  const [label, tone] = judged ? [VERDICT_WORDS[judged.verdict], isToRead ? 'warn' : 'good'] : [status, TONES[status]];
  // Its findings are of all the task's commits.
  const newest = iterations.findLast(({ commit }) => commit);
  return html`<details class="task" id="task-${id}"${isToRead && html` open`}><summary><span class="pill ${tone}">${label}</span><span class="name"><b>${id}</b> ${title}</span><span class="facts">${facts}</span>${files.length > 0 && html`<span class="files">${files.map((path) => html`<code>${path}</code> `)}</span>`}</summary>
${quote('The task:', details)}${answers.map((answer) => quote('Your note:', answer))}${diagnosis && html`<p class="quote">${prose(diagnosis)}</p>`}
${proof?.state === 'proven' && html`<p class="check good">Red without this work, and green with it: ${proof.by.map((name) => html`<code>${name}</code> `)}</p>`}
<ol>${iterations.map((ended) =>
    iterationItem(
      // The list of work to read has given these.
      isToRead && ended.commit ? { ...ended, flags: [], earlierTests: undefined } : ended,
      isToRead ? [] : doubtsOf(ended).map(wordsOf),
      diffs.get(ended.commit ?? ''),
      denials.filter(({ iteration }) => iteration === ended.iteration),
      ended === newest,
    ),
  )}</ol>
${spend && tokensOf(spend) !== null && html`<p class="muted">In all: ${describeSpend(spend)}</p>`}
${commands.map((command, at) => html`<p><span class="muted">${at ? 'To revise it:' : 'To drop it:'}</span> <code class="command">${command}</code></p>`)}</details>`;
}

function iterationItem(
  ended: IterationEnded,
  doubts: string[],
  diff: Diff | undefined,
  denials: Denied[],
  isNewest: boolean,
): Markup {
  const {
    iteration,
    worker,
    rationale,
    output,
    checks = [],
    flags = [],
    added = [],
    attempt,
    commit,
    earlierTests,
  } = ended;
  const survivors = (isNewest && ended.findings?.mutants.survived) || [];
  const way = commandFor(ended.task.id, ended.needs);
  return html`<li id="i${iteration}" class="${classOf(ended)}"><p><b>#${iteration}</b> ${prose(describeOutcome(ended))}</p>
<p class="muted">${worker !== 'solo' && `${worker} · `}${duration(ended.durationMs)} · <a href="iter-${numbered(iteration)}.log">transcript</a>${attempt?.ref && html` · <code>git show ${attempt.ref}</code>`}</p>
${quote('The agent planned:', rationale)}${quote('The agent said:', ended.closing)}${quote('The reviewer said:', remarksOf(ended))}
${added.length > 0 && html`<p><span class="muted">New files:</span> ${added.map((path) => html`<code>${path}</code> `)}</p>`}
${checks.map((check) => html`<p class="check ${toneOfCheck(check)}"><code>${check.command}</code> ${describeCheck(check)}</p>`)}
${[...flags, ...doubts, ...denials.map(({ command }) => `denied: ${command}`)].map((text) => html`<p class="check warn">${text}</p>`)}
${waiversOf([ended]).map((text) => html`<p class="check warn">${text}</p>`)}${earlierTests?.output && html`<pre>${earlierTests.output}</pre>`}${way && html`<p>The way through: <code class="command">${way}</code></p>`}
${output && html`<pre>${(ended.outcome === 'refused' ? clip : tail)(output, 2000)}</pre>`}${diff && diffBlock(diff, survivors)}${commit && diff?.cut && html`<p class="muted">The rest: <code>git show ${short(commit)}</code></p>`}</li>`;
}

const quote = (label: string, text: string | undefined) =>
  text && html`<p class="quote"><span class="muted">${label}</span> ${clip(text, 4000)}</p>`;

function toneOfCheck({ exitCode, flaky, knownFailures }: Check): string {
  if (flaky || knownFailures) return 'warn';
  return exitCode ? 'bad' : 'good';
}
