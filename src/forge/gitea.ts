import * as z from 'zod';
import { pause } from '../util/async.ts';
import { KelixError, messageOf } from '../util/errors.ts';
import { parseJson } from '../util/files.ts';
import { type Answer, Api, Refused, unless } from './api.ts';
import type { CiCheck, Comment, Issues } from './forge.ts';
import { issuesOf } from './issues.ts';
import type { Dialect } from './pulls.ts';
import { ciStateOf, commentOf, login, pullOf, pullShape, type ReviewRow, saidShape, time, words } from './shapes.ts';

async function request(url: string, init: RequestInit, signal?: AbortSignal): Promise<Answer> {
  try {
    const response = await fetch(url, {
      ...init,
      signal: AbortSignal.any([AbortSignal.timeout(60_000), ...(signal ? [signal] : [])]),
    });
    return { status: response.status, headers: response.headers, text: await response.text() };
  } catch (error) {
    throw new KelixError(`${new URL(url).origin} gave no answer: ${messageOf((error as Error).cause ?? error)}.`, 1);
  }
}

/** It is asked without the token, which only a Gitea or a Forgejo may see. A private one asks for a sign-in. */
export async function isGitea(origin: string, signal = AbortSignal.timeout(10_000)): Promise<boolean> {
  const { status, text } = await request(`${origin}/api/v1/version`, {}, signal);
  const { version, message = '' } = parseJson<{ version?: string; message?: string }>(text) ?? {};
  return status === 200 ? version !== undefined : /signed in user|token is required/i.test(message);
}

export const giteaApi = (origin: string, token: string, signal?: AbortSignal): Api =>
  new Api(
    {
      place: origin,
      advice: 'The token needs to write repositories and issues, and to read its user.',
      paging: { query: 'limit=50' },
      send: (method, path, body) =>
        request(
          `${origin}/api/v1/${path}`,
          {
            method,
            headers: { authorization: `token ${token}`, 'content-type': 'application/json' },
            body: body && JSON.stringify(body),
            // A POST that followed a renamed repository would become a GET.
            redirect: method === 'GET' ? 'follow' : 'manual',
          },
          signal,
        ),
    },
    signal,
  );

const MERGE_TRIES = 10;

export function gitea(api: Api, path: string, token: string): Dialect {
  const repo = `repos/${path}`;
  return {
    name: 'gitea',
    issues: giteaIssues(api, path),
    user: () => api.get(login, 'user'),
    token: async () => token,
    mayWrite: (user) => mayWrite(api, repo, user),
    async lastPull(head, base) {
      const found = await api.get(pullShape, `${repo}/pulls/${encodeURIComponent(base)}/${head}`).catch(unless(404));
      return found && pullOf(found);
    },
    asDraft: ({ title }) => ({ title: `WIP: ${title}` }),
    threads: ({ number }, reviews) => threads(api, `${repo}/pulls/${number}`, reviews),
    checks: (commit) => checks(api, repo, commit),
    async merge({ number }, { commit, title, message, method }) {
      const body = { Do: method, head_commit_id: commit, MergeTitleField: title, MergeMessageField: message };
      for (let tries = 1; ; tries++) {
        try {
          return void (await api.text('POST', `${repo}/pulls/${number}/merge`, body));
        } catch (error) {
          // It refuses until it has tried the merge itself.
          if (tries === MERGE_TRIES || !(error instanceof Refused && /try again later/i.test(error.reason)))
            throw error;
          await pause(1000);
        }
      }
    },
  };
}

async function mayWrite(api: Api, repo: string, user: string): Promise<boolean | undefined> {
  const path = `${repo}/collaborators/${encodeURIComponent(user)}/permission`;
  const told = await api.get(z.object({ permission: z.string() }), path).catch(unless(403, 404));
  if (told) return ['write', 'admin', 'owner'].includes(told.permission);
  // Only an admin may ask that. Outside an organisation, those who can be assigned are those who can write.
  const hasTeams = await api.text('GET', `${repo}/teams`).then(
    () => true,
    (error) => error.status !== 405,
  );
  return hasTeams ? undefined : (await api.get(z.array(login), `${repo}/assignees`)).includes(user);
}

const inlineShape = saidShape.extend({
  path: z.string(),
  position: z.number(),
  original_position: z.number(),
  resolver: login,
});

async function threads(api: Api, pull: string, reviews: ReviewRow[]): Promise<Comment[]> {
  const inline: z.infer<typeof inlineShape>[] = [];
  for (const { id } of reviews.filter(({ comments_count }) => comments_count))
    inline.push(...(await api.get(z.array(inlineShape), `${pull}/reviews/${id}/comments`)));
  // Only the first comment of a thread says that it is resolved.
  const threadOf = (one: (typeof inline)[number]) => `${one.path} ${one.position} ${one.original_position}`;
  const resolved = new Set(inline.filter(({ resolver }) => resolver).map(threadOf));
  return inline
    .filter((one) => !resolved.has(threadOf(one)))
    .map((one) => ({ ...commentOf('comment', one), path: one.path, line: one.position || one.original_position }));
}

const statusShape = z.object({
  id: z.number(),
  status: z.string(),
  context: z.string(),
  description: words,
  target_url: words,
});

async function checks(api: Api, repo: string, commit: string): Promise<CiCheck[]> {
  const statuses = await api.all(statusShape, `${repo}/commits/${commit}/status`, 'statuses');
  return statuses.map(({ status, context, description, target_url }) => ({
    name: context,
    description,
    state: ciStateOf(status),
    ...(target_url.includes('/actions/runs/') && {
      isWorkflow: true,
      log: () => logOf(api, repo, { commit, target_url }),
    }),
  }));
}

/** A status links to the page of its job, which the API knows by another number. */
async function logOf(api: Api, repo: string, { commit, target_url }: Record<'commit' | 'target_url', string>) {
  const job = z.object({ id: z.number(), html_url: z.string() });
  for (const run of await api.all(job, `${repo}/actions/runs?head_sha=${commit}`, 'workflow_runs')) {
    const jobs = await api.all(job, `${repo}/actions/runs/${run.id}/jobs`, 'jobs');
    const own = jobs.find(({ html_url }) => html_url.endsWith(target_url));
    if (own) return api.text('GET', `${repo}/actions/jobs/${own.id}/logs`);
  }
  return '';
}

const eventShape = z.object({
  id: z.number(),
  type: z.string(),
  user: login,
  body: words,
  created_at: time,
  label: z.object({ name: z.string() }).nullish(),
});

const giteaIssues = (api: Api, path: string): Issues =>
  issuesOf(api, path, {
    events: async (number) =>
      (await api.all(eventShape, `repos/${path}/issues/${number}/timeline`)).map((event) => ({
        id: event.id,
        by: event.user,
        at: event.created_at,
        label: event.type === 'label' && event.body === '1' ? event.label?.name : undefined,
        isRetitling: event.type === 'change_title',
      })),
    async isOlderThan({ url, updatedAt }, at) {
      // The API has no edits of an issue. Its page lists them, but only to those who need no sign-in.
      const { text } = await request(`${url}/content-history/list?comment_id=0`, {});
      const edits = z
        .object({ results: z.array(z.object({ name: z.string() })).nullable() })
        .safeParse(parseJson(text));
      if (!edits.success) return updatedAt <= at;
      return (edits.data.results ?? []).every(
        ({ name }) => Date.parse(/datetime="([^"]+)"/.exec(name)?.[1] ?? '') < at,
      );
    },
  });
