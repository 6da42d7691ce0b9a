import { resolve } from 'node:path';
import { PATHS } from '../config/paths.ts';
import { asData, flagInjections, tagStarts } from '../policy/untrusted.ts';
import { scrub } from '../secrets/secrets.ts';
import { asset } from '../util/assets.ts';
import { MB, readText } from '../util/files.ts';
import { fenceFor, normalised, plain } from '../util/text.ts';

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

/** The owner's version of a prompt, else the one that ships with Kelix. */
export function loadTemplate(root: string, name: string, file = `${PATHS.prompts}/${name}.md`): string {
  const own = readText(resolve(root, file), MB)?.text;
  return own?.trim() ? normalised(own) : asset(`.kelix-template/prompts/${name}.md`);
}

/** Fills every slot in one pass, so that no slot's text can fill another. Unknown slots stay as they are. */
export function fill(template: string, slots: Record<string, Slot>): string {
  const tags = [...TAGS, ...[...template.matchAll(/<\/([a-z][\w-]*)>/gi)].map((match) => match[1] ?? '')];
  return template.replace(/\{\{([A-Z_]+)\}\}/g, (whole, name: string) => {
    const slot = slots[name];
    if (!slot) return whole;
    const text = slot.text.slice(0, 2 * slot.cap + 1000);
    if (slot.trusted) return delimited(capped(scrub(plain(text)).trim(), slot.cap), tags) || '(none)';
    return capped(flagInjections(asData(text, tags).trim()), slot.cap) || '(none)';
  });
}

/** A fence shows where a text ends that has the prompt's own tags in it. */
function delimited(text: string, tags: string[]): string {
  const fence = fenceFor(text);
  return tagStarts(tags).test(text) ? `${fence}\n${text}\n${fence}` : text;
}

const CUT = '\n[cut to fit]';

const capped = (text: string, cap: number): string =>
  text.length <= cap ? text : cap > CUT.length ? text.slice(0, cap - CUT.length) + CUT : '';
