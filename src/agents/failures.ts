import { oneLine } from '../base/text.ts';
import type { Failure } from './types.ts';

export const classify = (text: string): Failure => ({ kind: 'other', message: oneLine(text) });
