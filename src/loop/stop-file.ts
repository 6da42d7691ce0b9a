import { readStop } from '../journal/requests.ts';
import type { Halt } from './halt.ts';

export function obeyStopFile(root: string, halt: Halt): void {
  const request = readStop(root);
  if (request)
    halt.request({ status: 'killed', reason: 'the kill switch is set. `kelix stop --clear` lifts it' }, request);
}
