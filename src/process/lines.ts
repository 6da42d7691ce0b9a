import { MB } from '../util/files.ts';

const NEWLINE = 10;
const KEPT_END = 4096;

/** Turns chunks into blocks of whole lines. A line over the limit keeps its start and its end. */
export function createLineBuffer(emit: (text: string) => void, limit = 4 * MB) {
  let parts: Buffer[] = [];
  let size = 0;
  let end: Buffer = Buffer.alloc(0);

  const hold = (bytes: Buffer) => {
    if (size < limit) parts.push(bytes);
    else end = Buffer.concat([end, bytes.subarray(-KEPT_END)]).subarray(-KEPT_END);
    size += bytes.length;
  };
  const release = () => {
    const cut = end.length ? ` [line cut: ${size} bytes] ${end}` : '';
    const line = `${Buffer.concat(parts)}${cut}\n`;
    [parts, size, end] = [[], 0, Buffer.alloc(0)];
    return line;
  };

  return {
    push(chunk: Buffer): void {
      const first = chunk.indexOf(NEWLINE);
      const last = chunk.lastIndexOf(NEWLINE);
      if (first >= 0) {
        hold(chunk.subarray(0, first));
        emit(release());
        if (last > first) emit(chunk.toString('utf8', first + 1, last + 1));
      }
      if (last + 1 < chunk.length) hold(chunk.subarray(last + 1));
    },
    flush(): void {
      if (size) emit(release());
    },
  };
}
