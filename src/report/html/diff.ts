import type { Survivor } from '../../state/events.ts';
import type { Diff } from '../diffs.ts';
import { html, type Markup, prose } from './markup.ts';

const SIGNS: Record<string, string> = { '+': 'add', '-': 'del', '@': 'hunk', f: 'file' };

/** Each survivor is below its line. One whose line an earlier commit wrote, or that was cut off, follows the diff. */
export function diffBlock({ text }: Diff, survivors: Survivor[]): Markup {
  const parts: Markup[] = [];
  const left = new Set(survivors);
  let waiting: string[] = [];
  let [path, line] = ['', 0];
  for (const row of text.split('\n')) {
    waiting.push(row);
    if (row.startsWith('file ')) path = row.slice('file '.length);
    if (row.startsWith('@@')) line = Number(/\+(\d+)/.exec(row)?.[1]) - 1;
    if (!/^[+ ]/.test(row)) continue;
    line++;
    const here = survivors.filter((one) => one.path === path && one.line === line);
    if (here.length === 0) continue;
    parts.push(stretches(waiting), ...here.map((one) => note(one, `Line ${line}`)));
    for (const one of here) left.delete(one);
    waiting = [];
  }
  const rest = [...left].map((one) => note(one, `${one.path}:${one.line}`));
  return html`<pre class="diff${survivors.length > 0 && ' whole'}"><code>${parts}${stretches(waiting)}${rest}</code></pre>`;
}

/** One element for each stretch of like lines, which keeps a large page light. */
function stretches(rows: string[]): Markup {
  const all = rows.join('\n').match(/^file .*|^([+@ -]).*(?:\n\1.*)*|^.+/gm) ?? [];
  return html`${all.map((lines) => html`<span class="${SIGNS[lines.charAt(0)]}">${lines.replace(/^file /, '')}</span>`)}`;
}

const note = ({ fault, harmless }: Survivor, where: string): Markup =>
  html`<span class="${harmless ? 'harmless' : 'survivor'}">↑ ${where}: no test noticed when ${prose(fault)}.${harmless && ` The reviewer finds that harmless: ${harmless}`}</span>`;
