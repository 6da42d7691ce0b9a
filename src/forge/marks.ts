import type * as z from 'zod';
import { parseJson } from '../util/files.ts';

// Kelix posts with a person's account. So its own texts end in a mark, which also holds what a later pass must know.

const MARK = /(?:^|\n)(?:<!-- |`(?=kelix eyJ))kelix(?: ([\w-]+))?(?: -->|`)\s*$/;

export const hasMark = (text: string): boolean => MARK.test(text);

export const withoutMark = (text: string): string => text.replace(MARK, '').trimEnd();

/** Linear drops the comments of HTML. */
export function withMark(text: string, data: object, form: 'hidden' | 'as code' = 'hidden'): string {
  const mark = `kelix ${Buffer.from(JSON.stringify(data)).toString('base64url')}`;
  return `${text.trimEnd()}\n\n${form === 'hidden' ? `<!-- ${mark} -->` : `\`${mark}\``}`;
}

/** Anyone can write a mark. It counts only in a text of the token's own account. */
export const markIn = <T>(shape: z.ZodType<T>, text: string): T | undefined =>
  shape.safeParse(parseJson(Buffer.from(MARK.exec(text)?.[1] ?? '', 'base64url').toString())).data;
