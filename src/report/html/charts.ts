import type { Stored } from '../../state/events.ts';
import { eventsOf } from '../../state/events.ts';
import type { Usage } from '../../state/ledger.ts';
import { describeCost, describeSpend, tokensOf } from '../../state/ledger.ts';
import { count, duration, grouped } from '../../util/text.ts';
import { activeTime, nights, spendByModel, spendOf } from '../summary.ts';
import { classOf, html, type Markup } from './markup.ts';

const MOST_NIGHTS = 7;

const clock = (time: number, span: number) =>
  new Date(time).toLocaleTimeString('en-GB', {
    hour: '2-digit',
    minute: '2-digit',
    second: span < 600_000 ? '2-digit' : undefined,
  });
const axis = (labels: string[]) => html`<div class="axis">${labels.map((label) => html`<span>${label}</span>`)}</div>`;

/** A row for each worker of each night: its iterations, and its waits. */
export function timeline(events: Stored[]): Markup | undefined {
  const all = nights(events).filter((night) =>
    night.some(({ type }) => type === 'iteration_ended' || type === 'waiting'),
  );
  const legend = [
    ['good', 'landed'],
    ['bad', 'failed'],
    ['warn', 'blocked or cut short'],
    ['wait', 'waiting for a limit'],
  ];
  if (all.length === 0) return undefined;
  return html`<section><h2>Timeline</h2><div class="card">${all.slice(-MOST_NIGHTS).map((night) => nightChart(night, all.length > 1))}
<p class="legend">${legend.map(([tone, label]) => html`<span><i class="${tone}"></i>${label}</span>`)}</p></div></section>`;
}

function nightChart(night: Stored[], dated: boolean): Markup {
  const [start = 0, end = 0] = [night[0]?.at, night.at(-1)?.at];
  const span = Math.max(1, end - start);
  const place = (from: number, to: number) =>
    html`left:${(100 * (from - start)) / span}%;width:${(100 * (to - from)) / span}%`;
  const lanes = (eventsOf(night, 'session_started')[0]?.workers ?? []).map(({ id }) => {
    const bars = eventsOf(night, 'iteration_ended')
      .filter(({ worker }) => worker === id)
      .map((ended) => {
        const title = `#${ended.iteration} ${ended.task.id}: ${ended.outcome}, ${duration(ended.durationMs)}`;
        return html`<a class="${classOf(ended)}" href="#i${ended.iteration}" title="${title}" aria-label="${title}" style="${place(ended.at - ended.durationMs, ended.at)}">${ended.durationMs > span / 14 && ended.task.id}</a>`;
      });
    const waits = eventsOf(night, 'waiting')
      .filter(({ worker }) => worker === id)
      .map(
        ({ at, until, reason }, index, own) =>
          until !== undefined &&
          html`<span class="wait" title="${reason}" style="${place(at, own[index + 1]?.at ?? end)}"></span>`,
      );
    return html`<div class="lane"><b>${id}</b><div>${bars}${waits}</div></div>`;
  });
  return html`${dated && html`<h3>${new Date(start).toDateString()}</h3>`}${lanes}<div class="lane"><b></b>${axis([start, start + span / 2, end].map((time) => clock(time, span)))}</div>`;
}

/** Money if the agent reports it, else tokens, over the time that the run was at work. */
export function spendChart(events: Stored[]): Markup {
  const total = spendOf(events);
  const measure = (usage: Usage) => (total.costUsd === null ? tokensOf(usage) : usage.costUsd) ?? 0;
  const [most, time] = [measure(total), activeTime(events)];
  if (!most)
    return html`<section><h2>Spend</h2><p class="card muted">The agent reported neither cost nor tokens, so both are unknown.</p></section>`;
  let [before, sum] = [0, 0];
  const steps = nights(events).flatMap((night) => {
    const start = (night[0]?.at ?? 0) - before;
    before = (night.at(-1)?.at ?? 0) - start;
    return eventsOf(night, 'agent_called').map(({ at, usage }) => {
      sum += measure(usage);
      return html`H${(1000 * (at - start)) / (time || 1)}V${100 - (96 * sum) / most}`;
    });
  });
  const label = total.costUsd === null ? `${grouped(most)} tokens` : describeCost(total);
  const kinds = {
    input: total.input,
    output: total.output,
    'cache read': total.cacheRead,
    'cache write': total.cacheWrite,
  };
  return html`<section><h2>Spend</h2><div class="card"><p class="total">${label}</p>
<svg viewBox="0 0 1000 100" preserveAspectRatio="none" role="img" aria-label="Spend over time, rising to ${label}"><path class="area" d="M0 100${steps}H1000V100Z"/><path class="line" d="M0 100${steps}H1000"/></svg>
${axis(['start', duration(time / 2), duration(time)])}
<p class="legend">${Object.entries(kinds).map(([kind, tokens]) => html`<span>${kind}: ${tokens === null ? 'unknown' : `${grouped(tokens)} tokens`}</span>`)}</p>
${spendByModel(events).map(([model, own]) => html`<p><code>${model}</code> <span class="muted">${count(own.calls, 'call')}, ${describeSpend(own)}</span></p>`)}</div></section>`;
}
