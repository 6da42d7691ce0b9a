import { parseJson } from '../util/files.ts';
import { type Forge, type Pull, type ReviewComment, stateIn } from './forge.ts';
import { runGh } from './gh.ts';

const THREADS = `query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 50, after: $endCursor) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved path line comments(first: 100) { nodes { databaseId url body state author { login } } } }
    }
  } }
}`;

interface Thread {
  isResolved: boolean;
  path: string;
  line: number | null;
  comments: {
    nodes: { databaseId: number; url: string; body: string; state: string; author: { login: string } | null }[];
  };
}
type Review = { id: number; html_url: string; body: string; state: string; user: { login: string } | null };

/** Through the owner's own `gh`, so that Kelix holds no token. */
export function gitHub(root: string, host: string, repository: string): Forge {
  const pr = (args: string[], input?: string) => runGh(root, ['pr', ...args, '--repo', `${host}/${repository}`], input);
  const api = (args: string[], input?: string) => runGh(root, ['api', ...args, '--hostname', host], input);
  const all = async <T>(args: string[], items: string): Promise<T[]> =>
    ((await api([...args, '--paginate', '--jq', `${items} | tojson`])).match(/.+/g) ?? []).map((line) =>
      JSON.parse(line),
    );
  const [owner, name] = repository.split('/');

  return {
    async find(head) {
      const listed = await pr(['list', '--head', head, '--state', 'open', '--json', 'number,url,isCrossRepository']);
      const found = (JSON.parse(listed || '[]') as (Pull & { isCrossRepository?: boolean })[]).find(
        (one) => !one.isCrossRepository,
      );
      return found && { number: found.number, url: found.url };
    },
    stateOf: async ({ number }) => stateIn(parseJson(await api([`repos/${repository}/pulls/${number}`]))),
    async create({ head, base, title, body, draft }) {
      const flags = [
        '--base',
        base,
        '--head',
        head,
        '--title',
        title,
        '--body-file',
        '-',
        ...(draft ? ['--draft'] : []),
      ];
      const url = (await pr(['create', ...flags], body)).trim().split('\n').at(-1) ?? '';
      return { number: Number(/\d+$/.exec(url)?.[0] ?? 0), url };
    },
    update: async ({ number }, { base, body }) =>
      void (await pr(['edit', String(number), '--base', base, '--body-file', '-'], body)),
    async comments({ number }) {
      const query = [
        'graphql',
        '-f',
        `query=${THREADS}`,
        '-f',
        `owner=${owner}`,
        '-f',
        `name=${name}`,
        '-F',
        `number=${number}`,
      ];
      const threads = await all<Thread>(query, '.data.repository.pullRequest.reviewThreads.nodes[]');
      const reviews = await all<Review>([`repos/${repository}/pulls/${number}/reviews`], '.[]');
      return [
        ...reviews
          .filter(({ state }) => state === 'CHANGES_REQUESTED' || state === 'COMMENTED')
          .map(({ id, html_url, body, user }) => ({
            id: `review-${id}`,
            url: html_url,
            body,
            author: user?.login ?? '',
          })),
        ...threads.filter(({ isResolved }) => !isResolved).flatMap(commentsOf),
      ];
    },
    async mayWrite(user) {
      const path = `repos/${repository}/collaborators/${encodeURIComponent(user)}/permission`;
      const permission = await api([path, '--jq', '.permission']).catch(() => undefined);
      return permission === undefined ? undefined : ['admin', 'write'].includes(permission.trim());
    },
    async answer({ number }, { id, url }, text) {
      const first = /^thread-(\d+)/.exec(id)?.[1];
      if (first) await api([`repos/${repository}/pulls/${number}/comments/${first}/replies`, '-F', 'body=@-'], text);
      else await pr(['comment', String(number), '--body-file', '-'], `On ${url}\n\n${text}`);
    },
  };
}

/** An id names its thread's first comment too, since only that one takes replies. */
const commentsOf = ({ path, line, comments: { nodes } }: Thread): ReviewComment[] =>
  nodes
    .filter(({ state }) => state !== 'PENDING')
    .map(({ databaseId, url, body, author }) => ({
      id: `thread-${nodes[0]?.databaseId}-${databaseId}`,
      url,
      body,
      author: author?.login ?? '',
      path,
      line: line ?? undefined,
    }));
