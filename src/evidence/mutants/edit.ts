import type { Node } from './syntax.ts';

/** The kinds of fault, the most telling first. */
export const ORDER = ['undo', 'operator', 'return', 'statement', 'condition', 'literal'] as const;

/** One way to make the code wrong: `text` takes the place of `node`. */
export interface Edit {
  kind: (typeof ORDER)[number];
  node: Node;
  text: string;
  fault: string;
}

export function swap(kind: Edit['kind'], node: Node, text: string): Edit {
  return { kind, node, text, fault: `\`${node.text}\` was \`${text}\`` };
}

export function negation({ language, text }: Node): string {
  return language === 'python' ? `(not (${text}))` : `!(${text})`;
}

/** Another number or boolean, written in the same way. */
export function otherLiteral(text: string): string | undefined {
  const flipped = { true: 'false', false: 'true', True: 'False', False: 'True', TRUE: 'FALSE', FALSE: 'TRUE' };
  if (Object.hasOwn(flipped, text)) return flipped[text as keyof typeof flipped];
  const [, whole, rest] = /^(0|[1-9][\d_]{0,14})((?:\.\d+)?(?:[lLuUfFdmn]*|[iuf](?:\d+|size)))$/.exec(text) ?? [];
  if (whole === undefined) return undefined;
  // Downwards, since 255 + 1 may not fit its type.
  return `${Math.abs(Number(whole.replaceAll('_', '')) - 1)}${rest}`;
}
