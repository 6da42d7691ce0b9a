import type { AgentEdits } from '../backlog/reconcile.ts';
import { outsideCode } from '../policy/quoted-code.ts';
import { oneLine } from '../util/text.ts';

const NOTHING = /^\W*(none|nothing|n\/a|no caveats?)\W*$/i;

/** The lines of a last message that start with this word and a colon, or the first item of a list below one. */
export function notesIn(answer: string, key: 'caveat' | 'disputed'): string[] {
  const line = new RegExp(`^[*#\`>\\- \\t]*${key}s?[*\` ]*:[*\`]* *(?:\\n\\s*[-*] +)?((?![*\`]+\\s*$)\\S.*)$`, 'gim');
  const notes = [...outsideCode(answer).matchAll(line)].map(([, text = '']) => oneLine(text, 600));
  // An agent may repeat its prompt, which shows the form of such a line.
  return notes.filter((text) => !/^<(text|why)>(`|$)/.test(text)).slice(0, 10);
}

/** Toward a goal there is no backlog to write in, and an agent may forget that there is one. */
export function withNotesOf(answer: string, edits: AgentEdits): AgentEdits {
  const caveats = edits.caveats ?? notesIn(answer, 'caveat');
  return {
    ...edits,
    caveats: caveats.length ? caveats : undefined,
    disputed: edits.disputed ?? notesIn(answer, 'disputed')[0],
  };
}

/** Each one once, and without those that say that there is none. */
export const realCaveats = (...lists: (string[] | undefined)[]): string[] =>
  [...new Set(lists.flatMap((list) => list ?? []))].filter((text) => !NOTHING.test(text));
