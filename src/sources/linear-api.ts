import { pause } from '../util/async.ts';
import { KelixError, messageOf } from '../util/errors.ts';
import { parseJson } from '../util/files.ts';
import { oneLine } from '../util/text.ts';
import { clockTime } from '../util/time.ts';

const TRIES = 4;
const LONGEST_WAIT_MS = 60_000;

interface ReplyError {
  message?: string;
  extensions?: { code?: string; userPresentableMessage?: string };
}

interface Reply<Data> {
  response: Response;
  data?: Data;
  errors: ReplyError[];
}

export async function request<Data>(query: string, variables: object): Promise<Data> {
  for (let tries = 1; ; tries++) {
    const reply = await post<Data>(query, variables);
    const { response, data, errors } = reply;
    // A 200 may carry errors beside part of the data.
    if (response.ok && data && errors.length === 0) return data;
    const isLimited = isRateLimited(reply);
    const wait = (isLimited && statedWait(response.headers)) || 500 * 2 ** tries;
    const isTemporary = isLimited || response.status >= 500;
    if (isTemporary && tries < TRIES && wait <= LONGEST_WAIT_MS) await pause(wait);
    else throw new KelixError(describeFailure(reply, wait), 1);
  }
}

async function post<Data>(query: string, variables: object): Promise<Reply<Data>> {
  const response = await fetch(process.env.LINEAR_API_URL || 'https://api.linear.app/graphql', {
    method: 'POST',
    headers: { 'content-type': 'application/json', authorization: process.env.LINEAR_API_KEY?.trim() ?? '' },
    body: JSON.stringify({ query, variables }),
    signal: AbortSignal.timeout(30_000),
  }).catch((error) => {
    throw new KelixError(
      `Linear cannot be reached (${messageOf(error.cause ?? error)}). Check the network, and try again.`,
      1,
    );
  });
  const body = await response.text().catch(() => '');
  const { data, errors = [] } = parseJson<{ data?: Data; errors?: ReplyError[] }>(body) ?? {};
  return { response, data, errors };
}

function describeFailure(reply: Reply<unknown>, wait: number): string {
  const { response, errors } = reply;
  if (isRateLimited(reply)) return `Linear's rate limit is reached. Try again after ${clockTime(Date.now() + wait)}.`;
  if (hasCode(errors, 'AUTHENTICATION_ERROR') || response.status === 401)
    return 'Linear refused the key. Check LINEAR_API_KEY.';
  const messages = errors.map(({ message, extensions }) =>
    [message, extensions?.userPresentableMessage].filter(Boolean).join(': '),
  );
  return `Linear answered: ${oneLine(messages.join('; ')) || `HTTP ${response.status}`}`;
}

/** A rate limit may come as a 400. */
const isRateLimited = ({ response, errors }: Reply<unknown>): boolean =>
  hasCode(errors, 'RATELIMITED') || response.status === 429;

const hasCode = (errors: ReplyError[], code: string): boolean =>
  errors.some(({ extensions }) => extensions?.code === code);

/** The reset times are in epoch milliseconds. */
function statedWait(headers: Headers): number {
  const spent = ['requests', 'complexity', 'endpoint-requests'].filter(
    (limit) => !Number(headers.get(`x-ratelimit-${limit}-remaining`)),
  );
  const resets = spent.map((limit) => Number(headers.get(`x-ratelimit-${limit}-reset`)) - Date.now());
  return 1000 * Number(headers.get('retry-after')) || Math.max(0, ...resets);
}
