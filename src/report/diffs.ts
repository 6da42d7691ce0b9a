import { PATHS } from '../config/paths.ts';
import type { Checkout } from '../git/checkout.ts';
import { scrub } from '../secrets/secrets.ts';

export interface Diff {
  text: string;
  /** Every changed path, also of the part that is cut. */
  files: string[];
  added: number;
  removed: number;
  /** Only its start is in `text`. */
  cut: boolean;
}

/** Shared among a page's commits, so that a long run still opens quickly. */
const ALL_CHARS = 1_500_000;
const EACH_CHARS = 60_000;
const BATCH = 50;

/** What each commit changed, without the backlog that a commit of format 1 holds. One that git no longer has, or that is huge, is left out. */
export async function diffsOf(checkout: Checkout, commits: string[], planFile: string): Promise<Map<string, Diff>> {
  const room = Math.min(EACH_CHARS, ALL_CHARS / commits.length);
  const diffs = new Map<string, Diff>();
  const without = [planFile, PATHS.state].map((path) => `:(top,literal,exclude)${checkout.fromTop(path)}`);
  const flags = [
    '--no-walk=unsorted',
    '--ignore-missing',
    '--format=%x00%H',
    '-p',
    '-M',
    '--no-color',
    '--no-ext-diff',
    '--no-textconv',
    '--no-show-signature',
  ];
  for (let at = 0; at < commits.length; at += BATCH) {
    const { text } = await checkout
      .git(['log', ...flags, ...commits.slice(at, at + BATCH), '--', ':/', ...without], {
        settings: ['core.quotePath=false'],
      })
      .catch(() => ({ text: '' }));
    for (const part of text.split(/^\0/m).slice(1)) {
      const patch = part
        .slice(part.indexOf('\n'))
        .trimStart()
        .replace(/^(diff --git a\/.* b\/(.*)\n)(?:(?!diff --git |@@|Binary|rename|deleted).*\n)*/gm, 'file $2\n')
        .replace(/^(--- (a\/|\/dev)|\+\+\+ (b\/|\/dev)|index \w+\.\.).*\n/gm, '');
      const [added = 0, removed = 0] = [/^\+/gm, /^-/gm].map((sign) => patch.match(sign)?.length ?? 0);
      diffs.set(part.slice(0, part.indexOf('\n')), {
        text: scrub(patch.slice(0, room + 20_000))
          .slice(0, room)
          .trimEnd(),
        files: patch
          .split('\n')
          .flatMap((line) => /^(?:file |diff --git .* "b\/(?=.*"$))(.*?)"?$/.exec(line)?.[1] ?? []),
        added,
        removed,
        cut: patch.length > room,
      });
    }
  }
  return diffs;
}
