import { outsideCode } from '../../policy/quoted-code.ts';
import { scrub } from '../../secrets/secrets.ts';
import { oneLine, tail } from '../../util/text.ts';
import { notesIn, realCaveats } from '../caveats.ts';
import type { Review } from '../facts.ts';
import type { Surviving } from '../mutants/rounds.ts';

/** What a reviewer's last message says. Undefined if it has no verdict. */
export function reviewIn(answer: string, survivors: Surviving[]): Review | undefined {
  const [verdict, said] = [verdictIn(answer), scrub(answer)];
  if (verdict === 'reject') return { kind: 'refused', reason: 'the review rejected it', output: tail(said, 4000) };
  if (!verdict) return undefined;
  return {
    kind: verdict === 'step' ? 'step' : 'approved',
    remarks: tail(said.replace(VERDICT, '$<why>').trim(), 3000),
    caveats: realCaveats(notesIn(said, 'caveat')),
    harmless: harmlessIn(said, survivors),
  };
}

/** Keeps a text that the reviewer may quote from reading as its own word. */
export const withoutMarkers = (text: string): string => text.replace(/((?:VERDICT|HARMLESS|CAVEAT)[*` ]*):/gi, '$1 -');

const HARMLESS = /^[*#`>\- \t]*HARMLESS[*` ]*:[*` ]*(?:\.\/)?(.+?):(\d+)[*`]*[:,.–—\- ]*(\S.*)$/gim;

function harmlessIn(answer: string, survivors: Surviving[]): Record<string, string> {
  const pairs = [...outsideCode(answer).matchAll(HARMLESS)].flatMap(([, path, line, why = '']) =>
    survivors.filter((one) => one.path === path && one.line === Number(line)).map(({ id }) => [id, oneLine(why, 300)]),
  );
  return Object.fromEntries(pairs);
}

const VERDICT =
  /^[*#` \t]*VERDICT[*` ]*:[*` ]*(?:(approve|step)d?[*`. \t]*(?:(?<=step[*` ]*)[-–—:,] (?<why>.*))?|(reject)(?:ed)?\b.*)$/gim;

/** A verdict is a whole line outside code blocks. Anything else, or two verdicts, is none. */
function verdictIn(answer: string): string | undefined {
  const verdicts = new Set(
    [...outsideCode(answer).matchAll(VERDICT)].map(([, lands = 'reject']) => lands.toLowerCase()),
  );
  return verdicts.size === 1 ? [...verdicts][0] : undefined;
}
