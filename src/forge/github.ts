import * as z from 'zod';
import { type Api, Refused, unless } from './api.ts';
import type { CiCheck, Comment, Issues } from './forge.ts';
import { issuesOf } from './issues.ts';
import type { Dialect } from './pulls.ts';
import { ciStateOf, login, pullOf, pullShape, time, words } from './shapes.ts';

export function gitHub(api: Api, path: string, token: () => Promise<string>): Dialect {
  const repo = `repos/${path}`;
  return {
    name: 'github',
    token,
    issues: gitHubIssues(api, path),
    // REST has no user for the token of a workflow.
    user: async () => (await graphql(api, z.object({ viewer: login }), 'query { viewer { login } }')).viewer,
    async mayWrite(user) {
      try {
        const asked = `${repo}/collaborators/${encodeURIComponent(user)}/permission`;
        return ['admin', 'write'].includes((await api.get(z.object({ permission: z.string() }), asked)).permission);
      } catch (error) {
        // A bot is no user.
        return error instanceof Refused && error.status === 404 ? false : unless(403)(error);
      }
    },
    lastPull: async (head) =>
      (await api.get(z.array(pullShape), `${repo}/pulls?state=all&head=${encodeURIComponent(head)}`)).map(pullOf)[0],
    asDraft: () => ({ draft: true }),
    threads: ({ number }) => threads(api, path, number),
    async reply({ number }, id, body) {
      const first = /^thread-(\d+)/.exec(id)?.[1];
      if (first) await api.text('POST', `${repo}/pulls/${number}/comments/${first}/replies`, { body });
      return first !== undefined;
    },
    checks: (commit) => checks(api, repo, commit),
    async merge({ number }, { commit, title, message, method }) {
      // An admin's token would go past the branch's protection without a word.
      const { mergeable_state: state } = await api.get(z.object({ mergeable_state: words }), `${repo}/pulls/${number}`);
      const reason = state === 'unknown' ? 'it has not judged the branch yet' : `its state there is "${state}"`;
      if (!['clean', 'has_hooks'].includes(state)) throw new Refused(reason, 405, reason);
      const body = { sha: commit, merge_method: method, commit_title: title, commit_message: message };
      await api.text('PUT', `${repo}/pulls/${number}/merge`, body);
    },
  };
}

const graphql = async <T>(api: Api, data: z.ZodType<T>, query: string, variables = {}): Promise<T> =>
  (await api.call(z.object({ data }), 'POST', 'graphql', { query, variables })).data;

/** Asks for fields of the issue or the pull request with this number. */
async function fieldsOf<T>(
  api: Api,
  [path, number]: [string, number],
  shape: z.ZodType<T>,
  fields: string,
): Promise<T> {
  const [owner, name] = path.split('/');
  const query = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { one: issueOrPullRequest(number: $number) { ${fields} } }
}`;
  const data = z.object({ repository: z.object({ one: shape }) });
  return (await graphql(api, data, query, { owner, name, number })).repository.one;
}

const saidShape = z.object({
  fullDatabaseId: z.string(),
  url: z.string(),
  body: z.string(),
  state: z.string(),
  author: z.object({ __typename: z.string(), login: z.string() }).nullable(),
});
const threadsShape = z.object({
  reviewThreads: z.object({
    pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
    nodes: z.array(
      z.object({
        isResolved: z.boolean(),
        path: z.string(),
        line: z.number().nullable(),
        comments: z.object({ nodes: z.array(saidShape) }),
      }),
    ),
  }),
});

/** An id names its thread's first comment too, since only that one takes replies. */
async function threads(api: Api, path: string, number: number, after: string | null = null): Promise<Comment[]> {
  const fields = `... on PullRequest { reviewThreads(first: 50, after: ${JSON.stringify(after)}) {
  pageInfo { hasNextPage endCursor }
  nodes { isResolved path line comments(first: 100) { nodes { fullDatabaseId url body state author { __typename login } } } }
} }`;
  const { pageInfo, nodes } = (await fieldsOf(api, [path, number], threadsShape, fields)).reviewThreads;
  const found = nodes.flatMap(({ isResolved, path: file, line, comments }) =>
    comments.nodes
      .filter(({ state }) => !isResolved && state !== 'PENDING')
      .map(({ fullDatabaseId, url, body, author }) => {
        const id = `thread-${comments.nodes[0]?.fullDatabaseId}-${fullDatabaseId}`;
        return {
          id,
          url,
          body,
          author: `${author?.login ?? ''}${author?.__typename === 'Bot' ? '[bot]' : ''}`,
          path: file,
          line: line ?? undefined,
        };
      }),
  );
  return pageInfo.hasNextPage ? [...found, ...(await threads(api, path, number, pageInfo.endCursor))] : found;
}

const statusShape = z.object({ id: z.number(), state: z.string(), context: z.string(), description: words });
const runShape = z.object({
  id: z.number(),
  name: z.string(),
  conclusion: z.string().nullable(),
  output: z.object({ title: words, summary: words }),
  app: z.object({ slug: words }).nullable(),
});

const workflowShape = z.object({ id: z.number(), name: words, conclusion: words });

async function checks(api: Api, repo: string, commit: string): Promise<CiCheck[]> {
  const statuses = await api.all(statusShape, `${repo}/commits/${commit}/status`, 'statuses');
  const runs = await api.all(runShape, `${repo}/commits/${commit}/check-runs`, 'check_runs');
  const workflows = await api.all(workflowShape, `${repo}/actions/runs?head_sha=${commit}`, 'workflow_runs');
  // A run that a newer one has cancelled stays on the commit.
  const isReplaced = ({ id, name, conclusion }: (typeof runs)[number]) =>
    conclusion === 'cancelled' && runs.some((other) => other.name === name && other.id > id);
  return [
    ...statuses.map(({ state, context, description }) => ({ name: context, description, state: ciStateOf(state) })),
    ...runs
      .filter((run) => !isReplaced(run))
      .map(({ id, name, conclusion, output, app }) => ({
        name,
        description: `${output.title}\n${output.summary}`.trim(),
        state: ciStateOf(conclusion ?? 'pending'),
        // The check of a workflow has the id of its job.
        ...(app?.slug === 'github-actions' && {
          isWorkflow: true,
          log: () => api.text('GET', `${repo}/actions/jobs/${id}/logs`),
        }),
      })),
    // One that is queued, awaits approval or cannot start has no checks yet.
    ...workflows
      .filter(({ conclusion }) => ['', 'action_required', 'startup_failure'].includes(conclusion))
      .map(({ name, conclusion }) => ({
        name,
        description: conclusion,
        state: ciStateOf(conclusion || 'pending'),
        isWorkflow: true,
      })),
  ];
}

const eventShape = z.object({
  id: z.number(),
  event: z.string(),
  actor: login,
  created_at: time,
  label: z.object({ name: z.string() }).optional(),
});

export const gitHubIssues = (api: Api, path: string): Issues =>
  issuesOf(api, path, {
    events: async (number) =>
      (await api.all(eventShape, `repos/${path}/issues/${number}/events`)).map(({ id, event, ...rest }) => ({
        id,
        by: rest.actor,
        at: rest.created_at,
        label: event === 'labeled' ? rest.label?.name : undefined,
        isRetitling: event === 'renamed',
      })),
    async isOlderThan({ number }, at) {
      const shape = z.object({ lastEditedAt: z.string().nullable() });
      const { lastEditedAt } = await fieldsOf(api, [path, number], shape, '... on Issue { lastEditedAt }');
      return lastEditedAt === null || Date.parse(lastEditedAt) < at;
    },
  });
