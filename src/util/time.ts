const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const PART = String.raw`(\d+(?:\.\d+)?)\s*(ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)(?![a-z])`;

/** Matches a length of time such as "8h", "1h30m" or "2 hours 5 minutes". */
export const DURATION = `(?:${PART}(?:[ ,]*(?:and )?))+`;

/** In milliseconds. A bare number is seconds. */
export function parseDuration(text: string): number | undefined {
  const clean = text.trim().toLowerCase();
  if (/^\d+(\.\d+)?$/.test(clean)) return Number(clean) * 1000;
  if (!new RegExp(`^${DURATION}$`).test(clean)) return undefined;
  const unit = (name: string) => UNITS[/^m(s|illi)/.test(name) ? 'ms' : name.charAt(0)] ?? 0;
  return [...clean.matchAll(new RegExp(PART, 'g'))].reduce(
    (sum, [, amount, name = '']) => sum + Number(amount) * unit(name),
    0,
  );
}

/** The next moment at which a clock shows "07:00" or "7am", in the given time zone or the local one. */
export function nextClockTime(text: string, now = Date.now(), timeZone?: string): number | undefined {
  const [, h, m, half] = /^(\d{1,2})(?:[:.](\d\d))?(?::\d\d)?\s*([ap]m)?$/i.exec(text.trim()) ?? [];
  if (h === undefined || (m === undefined && !half) || Number(h) > (half ? 12 : 23) || Number(m ?? 0) > 59)
    return undefined;
  const hour = half ? (Number(h) % 12) + (half.toLowerCase() === 'pm' ? 12 : 0) : Number(h);
  const wanted = `${String(hour).padStart(2, '0')}:${m ?? '00'}`;
  const clock = new Intl.DateTimeFormat('en-GB', { hour: '2-digit', minute: '2-digit', hourCycle: 'h23', timeZone });
  // Walking the minutes leaves daylight saving to the platform.
  const first = (Math.floor(now / 60_000) + 1) * 60_000;
  for (let time = first; time < first + 49 * 3_600_000; time += 60_000) if (clock.format(time) === wanted) return time;
  return undefined;
}

export const clockTime = (time: number): string =>
  new Date(time).toLocaleString('en-GB', {
    hour: '2-digit',
    minute: '2-digit',
    ...(Math.abs(time - Date.now()) > 20 * 3_600_000 ? { day: 'numeric', month: 'short' } : {}),
  });

/** A time in UTC as part of a name, such as 20250131-221500-042. Such names sort by time. */
export const timeStamp = (time: number): string =>
  new Date(time).toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');

/** To one decimal, as the Python Kelix's files have it. */
export const inSeconds = (ms: number): number => Math.round(ms / 100) / 10;
