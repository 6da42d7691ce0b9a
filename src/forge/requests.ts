import { flagInjections } from '../policy/untrusted.ts';
import { clip, oneLine, plain } from '../util/text.ts';
import type { Comment } from './forge.ts';
import { hasMark } from './marks.ts';

// Which comments ask for a change, and how an agent is told of one.

const PRAISE =
  /\b(lgtm|sgtm|thanks?|thx|ty|cheers|great|good|nice(ly)?|neat|perfect|excellent|awesome|brilliant|lovely|love|cool|fine|ok(ay)?|approved?|well done|ship it|works for me|danke|merci|gracias)\b|\+1\b/i;
const ASKS =
  /\b(please|pls|but|however|though|except|otherwise|apart|instead|should|could|would|must|needs?|can (you|we)|let'?s|maybe|missing|wrong|broken|fails?|typo|nit|todo|not|no longer|why|still)\b|n['’]t\b|[?`]/i;
const ORDERS =
  /(^|[.!,;:\n–—-]|\b(and|also|now|just|then))\s*(add|avoid|call|change|check|consider|cover|delete|document|drop|extract|fix|handle|keep|make|mention|move|put|remove|rename|replace|return|revert|split|test|throw|try|update|use|write)\b/i;
const WORDS_OF_PRAISE = 30;

/** In doubt it asks: an agent that finds nothing to change costs a call, and a request that is missed costs more. */
export function asksForChange({ body }: Pick<Comment, 'body'>): boolean {
  // Without quotes, names and emoji.
  const own = visible(body.slice(0, 20_000)).replace(/^\s*>.*|(?<!\S)@[\w-]+|:[\w+-]+:/gm, '');
  if (hasMark(body) || !/\p{L}/u.test(own)) return false;
  const isPraise = PRAISE.test(own) && own.split(/\s+/).length <= WORDS_OF_PRAISE && !forbidsMerge({ body });
  return !isPraise || ASKS.test(own) || ORDERS.test(own);
}

export const forbidsMerge = ({ body }: Pick<Comment, 'body'>): boolean =>
  /(\bnot|n['’]t|\bnever|\bwait)\b[^.\n]{0,20}\bmerg|\bhold off\b|\bon hold\b/i.test(body);

const HIDDEN =
  /(^ {0,3}(`{3,}|~{3,})[^`\n]*\n[\s\S]*?^ {0,3}\2[ \t]*$)|<!--[\s\S]*?(?:-->|$(?![\s\S]))|^ {0,3}\[[^\]\n]*\]:\s*(?:#|<>).*/gm;
const INVISIBLE = /[\u200b\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu;

/** What a person sees of a text on the forge. They cannot have agreed to the rest. */
export const visible = (text: string): string =>
  plain(text)
    .replace(INVISIBLE, '')
    .replace(HIDDEN, (_, code = '') => code)
    .replace(/(?<=!\[)[^\]\n]{80,}(?=\])|(?<=\b(?:alt|title)=")[^"]{80,}(?=")/g, '…')
    .trim();

export function describeRequest({ author, path, line, body }: Comment): string {
  const where = path ? ` on ${oneLine(path, 200)}${line ? `:${line}` : ''}` : '';
  return flagInjections(`${oneLine(author, 50)} comments in a review${where}: ${clip(visible(body), 2000)}`);
}
