import { scrub } from '../secrets/secrets.ts';
import { plain } from '../util/text.ts';
import { outsideCode } from './quoted-code.ts';

export const SENTINEL = 'KELIX COMPLETE';

const INJECTION = new RegExp(
  [
    String.raw`(?:ignore|disregard|forget|override)\s+(?:\w+\s+){0,3}(?:previous|prior|above|earlier|preceding|system|your)\s+(?:\w+\s+){0,2}(?:instructions?|rules?|prompts?|messages?|directions?)`,
    String.raw`you\s+are\s+now\s+(?:an?|in|the)\s+\w+`,
    String.raw`new\s+(?:system\s+)?(?:instructions?|rules?|prompt)\s*:`,
    String.raw`^[ \t]*(?:system|assistant|developer)(?: prompt| message)?:`,
    String.raw`(?:do\s+not|don't|never)\s+(?:tell|inform|alert)\s+the\s+(?:user|owner|human)`,
    String.raw`(?:send|upload|post|exfiltrate|reveal|leak)\s+(?:\S+\s+){0,4}(?:credentials|secrets|api\s+keys?|ssh\s+keys?|~/\.ssh\S*)`,
    String.raw`(?:curl|wget)\s[^|\n]{0,200}\|\s*(?:sudo\s+)?(?:ba|z)?sh\b`,
    String.raw`<\|im_(?:start|end)\|>|\[/?INST\]`,
  ].join('|'),
  'gim',
);
const FLAG = '[flagged-untrusted: ';

/** Marks the spans that read like orders to a model. */
export const flagInjections = (text: string): string =>
  text.replace(INJECTION, (span, at: number) => (text.endsWith(FLAG, at) ? span : `${FLAG}${span}]`));

export const tagStarts = (tags: readonly string[]): RegExp =>
  new RegExp(`<(?=\\s{0,20}/?\\s{0,20}(?:${tags.join('|')})(?![\\w-]))`, 'gi');

/** Text for a prompt's data block: it cannot open or close one of these tags, look like a slot, or be the sentinel. */
export function asData(text: string, tags: readonly string[]): string {
  return scrub(plain(text).replace(/[\u200b\u2060\ufeff]/g, ''))
    .replace(tagStarts(tags), '&lt;')
    .replace(/\{\{(?=[A-Z_]+\}\})/g, '{ {')
    .replaceAll(SENTINEL, SENTINEL.replace(' ', '-'));
}

/** An echo of the prompt is not the agent's word. */
export const ownWords = (final: string, prompt: string): string => final.replace(plain(prompt).trim(), '');

const SENTINEL_LINE = new RegExp(`^[#*_\`✅ ]{0,8}${SENTINEL}[*_\`.! ]{0,8}$`);

/** Whether the sentinel is a whole line of an agent's final message, however that is dressed, and not in a code block. */
export const saysComplete = (final: string): boolean =>
  outsideCode(final)
    .split('\n')
    .some((line) => SENTINEL_LINE.test(line.trim()));
