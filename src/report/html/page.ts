import { basename } from 'node:path';
import { eventsOf } from '../../state/events.ts';
import { describeCost } from '../../state/ledger.ts';
import { asset } from '../../util/assets.ts';
import { gist } from '../../util/excerpt.ts';
import { count, duration } from '../../util/text.ts';
import type { Attention } from '../attention.ts';
import { needsAttention } from '../attention.ts';
import { baseReports, describeBase } from '../bases.ts';
import { diffsOf } from '../diffs.ts';
import { pullsOf } from '../pulls.ts';
import { besideReading, type Reading, readingList, reviewAdvice } from '../reading.ts';
import { headline, keptAttempts, storiesOf, untouched } from '../story.ts';
import { activeTime, iterationCount, landings, nextCommands, spendOf } from '../summary.ts';
import { describeVerdicts, judgedWork } from '../verdicts.ts';
import type { RunView, View } from '../view.ts';
import { spendChart, timeline } from './charts.ts';
import { html, Markup, prose } from './markup.ts';
import { taskCard } from './tasks.ts';

const KINDS: Record<Attention['kind'], [label: string, tone: string]> = {
  error: ['error', 'bad'],
  blocked: ['blocked', 'bad'],
  flag: ['look', 'warn'],
  denied: ['denied', 'warn'],
  flaky: ['flaky', 'warn'],
  warning: ['warning', 'warn'],
};
const FIRST_SHOWN = 12;
const MOST_WAITING = 200;

/** The morning report: one page without scripts, which loads nothing. */
export async function reportPage(view: View, run: RunView): Promise<string> {
  const { state, events, status, reason, standing } = run;
  const { checkout } = run.project;
  const kept = await keptAttempts(checkout);
  const stories = storiesOf(view).map((story) => ({ ...story, iterations: story.iterations.map(kept) }));
  const landed = landings(events);
  const diffs = await diffsOf(
    checkout,
    landed.flatMap(({ commit }) => commit ?? []),
    view.planFile,
  );
  const [denials, waiting, work] = [eventsOf(events, 'denied'), untouched(view, stories), judgedWork(view)];
  const [reading, attention] = [readingList(work, run), besideReading(needsAttention(view), work)];
  const title = describeVerdicts(work) || headline(stories);
  const tone =
    status === 'completed' ? 'good' : run.live || status === 'max_iterations' || status === 'budget' ? 'warn' : 'bad';
  const figures = {
    'verified commits': String(
      stories
        .flatMap((story) => (story.status === 'dropped' ? [] : story.iterations))
        .filter(({ verified }) => verified).length,
    ),
    'refused by the gate': String(
      eventsOf(events, 'iteration_ended').filter(({ outcome }) => outcome === 'refused').length,
    ),
    iterations: String(iterationCount(events)),
    time: duration(activeTime(events)),
    cost: describeCost(spendOf(events)),
  };
  const next = nextCommands(view).filter(([command]) => command !== 'kelix report --open');
  const started = new Date(events[0]?.at ?? 0).toLocaleString('en-GB', { dateStyle: 'full', timeStyle: 'short' });
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title} · Kelix</title><style>${new Markup(asset('assets/report.css'))}</style></head>
<body><main><header><p class="muted"><b class="brand">Kelix</b> ${basename(view.root)} · ${started}</p>
<h1>${title}</h1>${work.length > 0 && html`<p>${headline(stories)}</p>`}
<p><span class="pill ${tone}">${status}</span> ${prose(reason.charAt(0).toUpperCase() + reason.slice(1))}</p>
<p class="muted"><code>${state.branch}</code> ${{ open: 'is not merged', merged: 'is merged', discarded: 'was deleted, so this work is discarded' }[standing.run]}</p>
${pullsOf(run).map(({ url, what }) => html`<p class="muted"><code>${url}</code> (${what})</p>`)}
<dl>${Object.entries(figures).map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl></header>
${reading.length > 0 && html`<section><h2>To read</h2><div class="card list">${reading.map(readingItem)}${reviewAdvice(work, run).map((text) => html`<p class="muted">${prose(text)}</p>`)}</div></section>`}
${(attention.length > 0 || reading.length === 0) && html`<section><h2>Needs you</h2>${attentionList(attention)}</section>`}
${next.length > 0 && html`<section><h2>Next</h2><div class="card next">${next.map(([command, purpose]) => html`<code>${command}</code><span class="muted">${purpose}</span>`)}</div></section>`}
<section><h2>Tasks</h2><div class="card list">${stories.length ? stories.map((story) => taskCard(story, diffs, denials)) : html`<p class="muted">No task was worked on.</p>`}
${waiting.length > 0 && html`<details><summary class="muted">${count(waiting.length, 'task')} not started</summary><ul>${waiting.slice(0, MOST_WAITING).map(({ id, title, status: own }) => html`<li><b>${id}</b> ${title}${own === 'proposed' && ' (proposed)'}</li>`)}</ul></details>`}</div></section>
${knownFailures(state.knownFailures)}${timeline(events)}${spendChart(events)}
<footer class="muted">Run ${state.id}. Outcomes come from the runner's journal and from git, not from the agent's word.${baseReports(run).map((base) => html`<br>${describeBase(base)}`)}</footer></main></body></html>
`.source;
}

function readingItem({ name, id, reasons }: Reading): Markup {
  const items = reasons.map(
    ({ text, output, test }) =>
      html`<li>${prose(text)}${output && html`<pre>${output}</pre>`}${test && html`<details><summary class="muted">The test</summary><pre>${test}</pre></details>`}</li>`,
  );
  return html`<div class="reading">${id ? html`<a href="#task-${id}">${name}</a>` : html`<b>${name}</b>`}<ul>${items}</ul></div>`;
}

function attentionList(items: Attention[]): Markup {
  if (items.length === 0) return html`<p class="card muted">Nothing is blocked, flagged, denied or flaky.</p>`;
  const rows = items.map(
    ({ kind, text, output, next }) =>
      html`<div class="item"><span class="pill ${KINDS[kind][1]}">${KINDS[kind][0]}</span><div><p>${prose(text)}</p>${output && html`<pre>${gist(output, 8)}</pre>`}${next && html`<p><code class="command">${next}</code></p>`}</div></div>`,
  );
  const rest = rows.slice(FIRST_SHOWN);
  return html`<div class="card list">${rows.slice(0, FIRST_SHOWN)}${rest.length > 0 && html`<details><summary class="muted">${rest.length} more</summary>${rest}</details>`}</div>`;
}

const knownFailures = (names: string[]) =>
  names.length > 0 &&
  html`<section><h2>Known failures</h2><div class="card list"><details open><summary class="muted">${count(names.length, 'test')} failed before this work, and still ${names.length > 1 ? 'do' : 'does'}</summary><ul>${names.map((name) => html`<li><code>${name}</code></li>`)}</ul></details></div></section>`;
