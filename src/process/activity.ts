import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

/** Whether anything at or below a path changed after `time`. Only asked when an agent has long been silent. */
export function changedSince(path: string, time: number): boolean {
  try {
    const stat = lstatSync(path);
    return (
      stat.ctimeMs > time ||
      (stat.isDirectory() && readdirSync(path).some((name) => changedSince(join(path, name), time)))
    );
  } catch {
    return false;
  }
}
