import { asData, flagInjections, tagStarts } from '../policy/untrusted.ts';
import { scrub } from '../secrets/secrets.ts';
import { fenceFor, plain } from '../util/text.ts';

export interface Slot {
  text: string;
  cap: number;
  /** The owner wrote it, so it is passed on as typed. */
  trusted?: boolean;
}

const TAGS = [
  'task',
  'feedback',
  'role',
  'state',
  'phase_context',
  'episodes',
  'project_memory',
  'skills',
  'mailbox',
  'trunk_notes',
  'delta',
];

/** Fills every slot in one pass, so that no slot's text can fill another. Unknown slots stay as they are, and an empty block goes. */
export function fill(template: string, slots: Record<string, Slot>): string {
  const tags = [...TAGS, ...[...template.matchAll(/<\/([a-z][\w-]*)>/gi)].map((match) => match[1] ?? '')];
  const isEmpty = (name: string) => slots[name] && (slots[name].cap <= 0 || !slots[name].text.trim());
  const needed = template.replace(/^<([\w-]+)>\n\{\{([A-Z_]+)\}\}\n<\/\1>$\n*/gm, (block, _, name) =>
    isEmpty(name) ? '' : block,
  );
  return needed.replace(/\{\{([A-Z_]+)\}\}/g, (whole, name: string) => {
    const slot = slots[name];
    if (!slot) return whole;
    const text = slot.text.slice(0, 2 * slot.cap + 1000);
    if (slot.trusted) return delimited(capped(scrub(plain(text)).trim(), slot.cap), tags) || '(none)';
    return capped(flagInjections(asData(text, tags).trim()), slot.cap) || '(none)';
  });
}

/** Keeps the lines between `{{#NAME}}` and `{{/NAME}}` only if that name applies. */
export const withSections = (template: string, applies: Record<string, boolean>): string =>
  template.replace(/^\{\{#([A-Z_]+)\}\}\n([\s\S]*?)^\{\{\/\1\}\}$\n?/gm, (_, name, text) =>
    applies[name] ? text : '',
  );

/** A fence shows where a text ends that has the prompt's own tags in it. */
function delimited(text: string, tags: string[]): string {
  const fence = fenceFor(text);
  return tagStarts(tags).test(text) ? `${fence}\n${text}\n${fence}` : text;
}

const CUT = '\n[cut to fit]';

const capped = (text: string, cap: number): string =>
  text.length <= cap ? text : cap > CUT.length ? text.slice(0, cap - CUT.length) + CUT : '';
