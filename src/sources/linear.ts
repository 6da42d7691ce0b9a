import type { LinearDocument, Issue as LinearIssue } from '@linear/sdk';
import { pause } from '../util/async.ts';
import { KelixError, messageOf } from '../util/errors.ts';
import { parseJson } from '../util/files.ts';
import { oneLine } from '../util/text.ts';
import { clockTime } from '../util/time.ts';
import type { Tracker } from './tracker.ts';

// Only the SDK's types are used: its code would triple the size of Kelix for two requests.

const ISSUES = `query Issues($filter: IssueFilter, $after: String) {
  issues(filter: $filter, first: 50, after: $after) { nodes { id identifier title description priority } pageInfo { hasNextPage endCursor } }
}`;
const COMMENT = 'mutation Comment($input: CommentCreateInput!) { commentCreate(input: $input) { success } }';
const PRIORITIES = [50, 95, 80, 60, 40];
const TRIES = 4;
const LONGEST_WAIT_MS = 60_000;

interface Page {
  nodes: Pick<LinearIssue, 'id' | 'identifier' | 'title' | 'description' | 'priority'>[];
  pageInfo: Pick<LinearDocument.PageInfo, 'hasNextPage' | 'endCursor'>;
}

export function linear({ team, label }: { team?: string; label?: string }): Tracker {
  if (!team && !label) throw new KelixError('say which issues to pull, with --team KEY or --label NAME.');
  if (!process.env.LINEAR_API_KEY?.trim())
    throw new KelixError("LINEAR_API_KEY is not set. Make a personal API key in Linear's settings, and export it.");
  const filter: LinearDocument.IssueFilter = {
    state: { type: { nin: ['completed', 'canceled', 'duplicate'] } },
    team: team ? { key: { eqIgnoreCase: team } } : undefined,
    labels: label ? { name: { eqIgnoreCase: label } } : undefined,
  };
  return {
    name: 'linear',
    async issues() {
      const found: Page['nodes'] = [];
      const cursors = new Set<string | undefined>([undefined]);
      for (const after of cursors) {
        const { issues } = await request<{ issues?: Page }>(ISSUES, { filter, after });
        if (!Array.isArray(issues?.nodes)) throw new KelixError("Linear's answer holds no issues. Try again later.", 1);
        found.push(...issues.nodes);
        if (issues.pageInfo.hasNextPage) cursors.add(issues.pageInfo.endCursor ?? undefined);
      }
      return found.map(({ id, identifier, title, description, priority }) => ({
        id: identifier,
        reference: id,
        title,
        body: description ?? '',
        priority: PRIORITIES[priority],
      }));
    },
    async comment(issueId, body, key) {
      // With an id of our own, a request whose answer was lost cannot post twice.
      const id = key.replace(/(.{8})(.{4}).(.{3}).(.{3})(.{12})/, '$1-$2-4$3-8$4-$5');
      const input: LinearDocument.CommentCreateInput = { id, issueId, body };
      try {
        const { commentCreate } = await request<{ commentCreate?: { success: boolean } }>(COMMENT, { input });
        if (!commentCreate?.success) throw new KelixError('Linear did not take the comment.', 1);
      } catch (error) {
        if (!/already exists|conflict on insert/i.test(messageOf(error))) throw error;
      }
    },
  };
}

interface ReplyError {
  message?: string;
  extensions?: { code?: string; userPresentableMessage?: string };
}

interface Reply<Data> {
  response: Response;
  data?: Data;
  errors: ReplyError[];
}

async function request<Data>(query: string, variables: object): Promise<Data> {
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
      `Linear cannot be reached (${messageOf(error.cause ?? error)}). Check the network, and sync again.`,
      1,
    );
  });
  const body = await response.text().catch(() => '');
  const { data, errors = [] } = parseJson<{ data?: Data; errors?: ReplyError[] }>(body) ?? {};
  return { response, data, errors };
}

function describeFailure(reply: Reply<unknown>, wait: number): string {
  const { response, errors } = reply;
  if (isRateLimited(reply)) return `Linear's rate limit is reached. Sync again after ${clockTime(Date.now() + wait)}.`;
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
