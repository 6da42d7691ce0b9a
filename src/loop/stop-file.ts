import { readStop } from '../journal/requests.ts';
import type { Halt } from './halt.ts';

export function obeyStopFile(root: string, halt: Halt): void {
  const request = readStop(root);
  if (request) halt.request({ status: 'killed', reason: 'it met the kill switch' }, request);
}
