import type { Halt } from '../state/halt.ts';
import { readStop } from '../state/requests.ts';

export function obeyStopFile(root: string, halt: Halt): void {
  const request = readStop(root);
  if (request) halt.request({ status: 'killed', reason: 'it met the kill switch' }, request);
}
