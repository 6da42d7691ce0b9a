import { scrub } from '../secrets/secrets.ts';
import { oneLine } from '../util/text.ts';
import { DURATION, nextClockTime, parseDuration } from '../util/time.ts';
import type { Failure, FailureKind } from './types.ts';

const status = (codes: string) => String.raw`(?:error|status|http|code)[\s":=(\[]{0,12}(?:code:? )?(?:${codes})\b`;

// In order: an exhausted prepaid balance arrives as a 429, but waiting will not mend it.
const KINDS: [FailureKind, RegExp][] = [
  [
    'billing',
    new RegExp(
      `credit balance|insufficient[_ ](quota|credits?|funds|balance)|payment required|out of credits|billing[_ ](error|hard|is not|not active|account)|^quota exceeded. check your plan|${status('402')}`,
      'im',
    ),
  ],
  [
    'limit',
    new RegExp(
      String.raw`usage[_ ]limit|rate[_ -]?limit(ed|_error|[_ ](exceeded|reached|hit))|too many requests|(hit|reached|exceeded|exhausted) (your|the) [\w -]{0,30}(limit|quota|capacity)|\b(quota|limit) (exceeded|reached|exhausted)|resource_exhausted|throttl(ed|ingexception)|${status('429')}`,
      'i',
    ),
  ],
  [
    'auth',
    new RegExp(
      String.raw`invalid[_ ](x-)?api[_ -]?key|api key (is )?(not valid|invalid|missing)|incorrect api key|authentication[_ ](error|failed|required)|not (logged in|authenticated)|please (run /login|log ?in|sign ?in)|\b401 unauthorized|token (is invalid|(has )?expired)|set an auth method|missing environment variable: .?\w+_KEY|${status('401')}`,
      'i',
    ),
  ],
  [
    'outage',
    new RegExp(
      String.raw`overloaded|high demand|at capacity|service unavailable|bad gateway|internal server error|\bE(CONNRESET|CONNREFUSED|TIMEDOUT|NOTFOUND|AI_AGAIN|NETUNREACH)\b|fetch failed|network (error|is unreachable)|connection (error|failed)|(unable to|cannot) connect|stream disconnected|dispatch failure|error sending request|${status('50[0234]|529')}`,
      'i',
    ),
  ],
];

const BY_STATUS: Record<number, FailureKind> = {
  401: 'auth',
  402: 'billing',
  403: 'auth',
  408: 'outage',
  429: 'limit',
};

/** The kind of a failure, from an error event or the last lines of a failed process. Never give it a successful answer. */
export function classify(text: string, httpStatus?: number, now = Date.now()): Failure {
  const byText = KINDS.find(([, pattern]) => pattern.test(text))?.[0];
  const byStatus = httpStatus ? (BY_STATUS[httpStatus] ?? (httpStatus >= 500 ? 'outage' : undefined)) : undefined;
  const kind = byText === 'billing' ? byText : (byStatus ?? byText ?? 'other');
  return { kind, message: oneLine(scrub(text), 400), until: kind === 'limit' ? resetTime(text, now) : undefined };
}

const LEAD = '(?:try again|retry|resets?|resume|available again|wait)';

function resetTime(text: string, now: number): number | undefined {
  const find = (pattern: string) => new RegExp(pattern, 'i').exec(text)?.slice(1) ?? [];
  const [span] = find(String.raw`(?:${LEAD}(?:ing)?[ -](?:in|after|for)|retry_?delay)["\s:]+(${DURATION}|\d+\b)`);
  if (span) return now + (parseDuration(span.replace(/(,|and)\s*$/, '')) ?? 0);
  const [epoch] = find(String.raw`(?:\||resets?_?at["\s:=]+)(\d{10})\b`);
  if (epoch) return Number(epoch) * 1000;
  const [date] = find(
    String.raw`${LEAD} (?:at |on |after )?(\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-][\d:]+)?|[a-z]{3,9} \d{1,2}(?:st|nd|rd|th)?,? \d{4},? \d{1,2}:\d\d(?: ?[ap]m)?)`,
  );
  if (date) return Date.parse(date.replace(/(?<=\d)(st|nd|rd|th)/, '').replace(/\.$/, '')) || undefined;
  const [clock, zone] = find(
    String.raw`${LEAD} (?:at )?(\d{1,2}(?::\d\d)? ?[ap]m|\d{1,2}:\d\d)(?: \(?(\w+/[\w/]+|UTC))?`,
  );
  try {
    // A stated minute that has only just begun is today's, not tomorrow's.
    return clock ? nextClockTime(clock, now - 120_000, zone) : undefined;
  } catch {
    return undefined;
  }
}
