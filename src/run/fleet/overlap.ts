import { matcher } from '../../util/glob.ts';

const fixedPart = (pattern: string) => pattern.replace(/[*?[{].*/s, '');

/** Whether two `paths:` notes may name the same file. Where two globs leave that open, they do. */
export function overlap(a: string[], b: string[]): boolean {
  const covers = (outer: string, inner: string) => {
    const [start, other] = [fixedPart(outer), fixedPart(inner)];
    if (outer === '.' || matcher([outer])(inner)) return true;
    if (start === outer) return false;
    const endings = [outer, inner].map((pattern) => /\.\w+$/.exec(pattern)?.[0]);
    const differInKind = endings.every(Boolean) && endings[0] !== endings[1];
    // A name without an ending may be a folder, with such files in it.
    return other.startsWith(start) && !differInKind && (other !== inner || !endings[1]);
  };
  return a.some((one) => b.some((other) => covers(one, other) || covers(other, one)));
}
