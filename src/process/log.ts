import fs from 'node:fs';
import { dirname } from 'node:path';
import { MB } from '../util/files.ts';

/** Keeps the last `limit` characters of a stream of whole lines. */
export function createTail(limit: number) {
  const blocks: string[] = [];
  let size = 0;
  const text = () => {
    const all = blocks.join('');
    if (all.length <= limit) return all;
    // From a line start where there is one, so that a cut never leaves half a secret.
    const start = all.indexOf('\n', all.length - limit - 1) + 1;
    return start < all.length ? all.slice(start) : all.slice(-limit).replace(/^\S{0,300}/, '');
  };
  return {
    text,
    push(block: string): void {
      blocks.push(block);
      size += block.length;
      while (size - (blocks[0]?.length ?? 0) > limit) size -= blocks.shift()?.length ?? 0;
    },
  };
}

export interface Log {
  write(lines: string): void;
  close(): void;
}

const HEAD = 4 * MB;
const TAIL = MB;

/** A log file that keeps its start and its end. `clean` sees everything that reaches the disk. */
export function openLog(path: string, clean: (text: string) => string): Log {
  let file: number | undefined;
  const append = (text: string) => {
    if (file === undefined) fs.mkdirSync(dirname(path), { recursive: true });
    file ??= fs.openSync(path, 'a');
    fs.appendFileSync(file, text);
  };
  const end = createTail(TAIL);
  let written = 0;
  let held = 0;
  return {
    write(lines) {
      if (held || written + lines.length > HEAD) {
        held += lines.length;
        end.push(lines);
      } else {
        written += lines.length;
        append(clean(lines));
      }
    },
    close() {
      try {
        const text = end.text();
        const gap = held > text.length ? `\n[${held - text.length} characters left out]\n\n` : '';
        if (held) append(gap + clean(text));
      } finally {
        if (file !== undefined) fs.closeSync(file);
      }
    },
  };
}
