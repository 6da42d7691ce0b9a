import { scrub } from '../../secrets/secrets.ts';
import type { IterationEnded } from '../../state/events.ts';
import { plain } from '../../util/text.ts';
import { toneOf } from '../summary.ts';

/** Text that is already HTML. Only `html` makes it, so everything else that reaches a page is escaped. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

type Content = Markup | string | number | false | null | undefined | Content[];

function render(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(render).join('');
  if (typeof content === 'number') return String(Math.round(content * 1000) / 1000);
  return content ? scrub(plain(content)).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`) : '';
}

export const html = (parts: TemplateStringsArray, ...contents: Content[]): Markup =>
  new Markup(parts.map((part, index) => part + render(contents[index])).join(''));

/** A sentence of Kelix's own, with its `commands` set as code. */
export const prose = (text: string): Markup =>
  html`${text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? html`<code>${part}</code>` : part))}`;

export const classOf = (ended: IterationEnded): string => ({ ok: 'good', fail: 'bad', warn: 'warn' })[toneOf(ended)];
