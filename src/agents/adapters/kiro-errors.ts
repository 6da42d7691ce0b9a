import { outsideCode } from '../../policy/quoted-code.ts';
import { classify } from '../failures.ts';
import type { Failure, FailureKind } from '../types.ts';

// Kiro prints a provider's error and exits 0. Only its own headings count, at the start of a line.
const HEADINGS: [FailureKind, RegExp][] = [
  ['limit', /^ *(?:⚠\S? +)?(?:(?:Kiro|Amazon Q) rate limit reached|Monthly request limit reached(?= *$| - ))/m],
  ['auth', /^Authentication Error\s+Your login session has expired/m],
  [
    'outage',
    /^ *(?:(?:Kiro|Amazon Q) is having trouble responding|The model you've selected is temporarily unavailable|(?:[Ee]rror: )?dispatch failure)/m,
  ],
];
/** What stands before the start of a message, or the end of a tool's output, did not end the conversation. */
const WENT_ON = /^(?:> |\W*(?:Completed in|Execution failed after) \d).*/m;
const DETAIL = /^(?:\s|$|Location:|Backtrace |Run with RUST_|Use \/|Request ID)|limits reset on/;
const BAD_KEY = /bearer token .*invalid|AccessDenied|ExpiredToken|Unauthorized/i;

/** The error that ended the conversation, given the end of each stream. */
export function errorOfKiro({ stdout, stderr }: Record<'stdout' | 'stderr', string>): Failure | undefined {
  return errorIn(stderr, () => true) ?? errorIn(stdout, isOwnReport);
}

function errorIn(stream: string, accepts: (report: string, text: string) => boolean): Failure | undefined {
  const text = stream.split(WENT_ON).at(-1) ?? '';
  for (const [kind, heading] of HEADINGS) {
    const at = text.search(heading);
    if (at < 0 || !accepts(text.slice(at), text)) continue;
    const cause = classify(text.slice(at), kind === 'limit' ? 429 : undefined);
    // "Trouble responding" heads every other error too.
    if (cause.kind !== 'other') return cause;
    return { ...cause, kind: BAD_KEY.test(cause.message) ? 'auth' : kind };
  }
  return undefined;
}

/** The model writes to the same stream, and may quote such an error or go on after it. */
function isOwnReport(report: string, text: string): boolean {
  const [heading = '', ...details] = report.split('\n');
  return outsideCode(text).includes(heading) && details.every((line) => DETAIL.test(line));
}
