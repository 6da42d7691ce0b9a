import { numbered } from '../../config/paths.ts';
import type { Check, Denied, IterationEnded } from '../../state/events.ts';
import { describeCost, describeSpend, tokensOf } from '../../state/ledger.ts';
import { commandFor } from '../../state/way-through.ts';
import { clip, count, duration, short, tail } from '../../util/text.ts';
import type { Diff } from '../diffs.ts';
import { caveatsOf } from '../proof.ts';
import type { TaskStory } from '../story.ts';
import { describeCheck } from '../story.ts';
import { describeOutcome } from '../summary.ts';
import { classOf, html, type Markup, prose } from './markup.ts';

const TONES = { done: 'good', blocked: 'bad', held: 'warn', open: 'warn', dropped: 'warn' };
const SIGNS: Record<string, string> = { '+': 'add', '-': 'del', '@': 'hunk', f: 'file' };

export function taskCard(
  { id, title, status, diagnosis, details, answers = [], commands = [], proof, iterations, spend }: TaskStory,
  diffs: Map<string, Diff>,
  denials: Denied[],
): Markup {
  const own = iterations.flatMap(({ commit = '' }) => diffs.get(commit) ?? []);
  const sum = (key: 'added' | 'removed') => own.reduce((total, diff) => total + diff[key], 0);
  const facts = [
    proof && html`<span class="${proof.state}">${proof.state}</span>`,
    own.length > 0 && html`<span><ins>+${sum('added')}</ins> <del>−${sum('removed')}</del></span>`,
    html`<span>${count(iterations.length, 'iteration')}</span>`,
    html`<span>${duration(iterations.reduce((total, { durationMs }) => total + durationMs, 0))}</span>`,
    spend && spend.costUsd !== null && html`<span>${describeCost(spend)}</span>`,
  ];
  const flagged = iterations.some(({ commit, flags, verified }) => commit && (flags?.length || !verified));
  return html`<details class="task"><summary><span class="pill ${TONES[status]}">${status}</span><span class="name"><b>${id}</b> ${title}${flagged && html` <span class="pill warn">look</span>`}</span><span class="facts">${facts}</span></summary>
${quote('The task:', details)}${answers.map((answer) => quote('Your note:', answer))}${diagnosis && html`<p class="quote">${prose(diagnosis)}</p>`}
${proof?.state === 'proven' && html`<p class="check good">Red without this work, and green with it: ${proof.by.map((name) => html`<code>${name}</code> `)}</p>`}
<ol>${iterations.map((ended) =>
    iterationItem(
      ended,
      diffs.get(ended.commit ?? ''),
      denials.filter(({ iteration }) => iteration === ended.iteration),
    ),
  )}</ol>
${spend && tokensOf(spend) !== null && html`<p class="muted">In all: ${describeSpend(spend)}</p>`}
${commands.map((command, at) => html`<p><span class="muted">${at ? 'To revise it:' : 'To drop it:'}</span> <code class="command">${command}</code></p>`)}</details>`;
}

function iterationItem(ended: IterationEnded, diff: Diff | undefined, denials: Denied[]): Markup {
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
  const way = commandFor(ended.task.id, ended.needs);
  return html`<li id="i${iteration}" class="${classOf(ended)}"><p><b>#${iteration}</b> ${prose(describeOutcome(ended))}</p>
<p class="muted">${worker !== 'solo' && `${worker} · `}${duration(ended.durationMs)} · <a href="iter-${numbered(iteration)}.log">transcript</a>${attempt?.ref && html` · <code>git show ${attempt.ref}</code>`}</p>
${quote('The agent planned:', rationale)}${quote('The agent said:', ended.closing)}${quote('The reviewer said:', ended.remarks)}
${added.length > 0 && html`<p><span class="muted">New files:</span> ${added.map((path) => html`<code>${path}</code> `)}</p>`}
${checks.map((check) => html`<p class="check ${toneOfCheck(check)}"><code>${check.command}</code> ${describeCheck(check)}</p>`)}
${[...flags, ...denials.map(({ command }) => `denied: ${command}`)].map((text) => html`<p class="check warn">${text}</p>`)}
${caveatsOf([{ ...ended, flags: [] }]).map((text) => html`<p class="check warn">${text}</p>`)}${earlierTests?.output && html`<pre>${earlierTests.output}</pre>`}${way && html`<p>The way through: <code class="command">${way}</code></p>`}
${output && html`<pre>${tail(output, 2000)}</pre>`}${diff && diffBlock(diff)}${commit && diff?.cut && html`<p class="muted">The rest: <code>git show ${short(commit)}</code></p>`}</li>`;
}

const quote = (label: string, text: string | undefined) =>
  text && html`<p class="quote"><span class="muted">${label}</span> ${clip(text, 4000)}</p>`;

function toneOfCheck({ exitCode, flaky, knownFailures }: Check): string {
  if (flaky || knownFailures) return 'warn';
  return exitCode ? 'bad' : 'good';
}

/** One element for each stretch of like lines, which keeps a large page light. */
function diffBlock({ text }: Diff): Markup {
  const stretches = text.match(/^file .*|^([+@ -]).*(?:\n\1.*)*|^.+/gm) ?? [];
  return html`<pre class="diff"><code>${stretches.map((lines) => html`<span class="${SIGNS[lines.charAt(0)]}">${lines.replace(/^file /, '')}</span>`)}</code></pre>`;
}
