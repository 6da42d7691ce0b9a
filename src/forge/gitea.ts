import { KelixError, messageOf } from '../util/errors.ts';
import { parseJson } from '../util/files.ts';
import { oneLine } from '../util/text.ts';
import { type Forge, type Pull, type ReviewComment, stateIn } from './forge.ts';

interface Said {
  id: number;
  html_url: string;
  body: string;
  user: { login: string } | null;
}
type GiteaPull = {
  number: number;
  html_url: string;
  head: { ref: string; repo_id: number };
  base: { repo_id: number };
};
type Review = Said & { state: string; dismissed: boolean; comments_count: number };
type Comment = Said & { path: string; position: number; original_position: number; resolver: object | null };

/** It is asked without the token, which only a Gitea or a Forgejo may see. A private one asks for a sign-in. */
export async function isGitea(origin: string): Promise<boolean> {
  try {
    const response = await fetch(`${origin}/api/v1/version`, { signal: AbortSignal.timeout(10_000) });
    const { version, message = '' } = parseJson<{ version?: string; message?: string }>(await response.text()) ?? {};
    return response.ok ? version !== undefined : /signed in user|token is required/i.test(message);
  } catch {
    return false;
  }
}

class Refused extends KelixError {
  status = 0;
}

export function gitea(origin: string, repository: string, token: string): Forge {
  const call = async <T>(method: string, path: string, body?: object): Promise<T> => {
    const response = await fetch(`${origin}/api/v1${path}`, {
      method,
      headers: { authorization: `token ${token}`, 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(60_000),
    }).catch((error) => {
      throw new KelixError(`${origin} gave no answer: ${messageOf(error.cause ?? error)}`, 1);
    });
    const text = await response.text();
    if (response.ok) return parseJson<T>(text) as T;
    const { status } = response;
    const advice = status === 401 || status === 403 ? ' The token needs write access to repositories and issues.' : '';
    const reason = oneLine(parseJson<{ message?: string }>(text)?.message ?? text, 200);
    throw Object.assign(new Refused(`${origin} refused ${method} ${path} with ${status}: ${reason}.${advice}`, 1), {
      status,
    });
  };
  const all = async <T>(path: string, page = 1): Promise<T[]> => {
    const items = await call<T[]>('GET', `${path}${path.includes('?') ? '&' : '?'}limit=50&page=${page}`);
    return items.length ? [...items, ...(await all<T>(path, page + 1))] : [];
  };
  const repo = `/repos/${repository}`;
  const pullOf = ({ number, html_url }: GiteaPull): Pull => ({ number, url: html_url });
  const said = (kind: string, { id, html_url, body, user }: Said): ReviewComment => ({
    id: `${kind}-${id}`,
    url: html_url,
    body,
    author: user?.login ?? '',
  });

  return {
    async find(branch) {
      const open = await all<GiteaPull>(`${repo}/pulls?state=open`);
      const found = open.find(({ head, base }) => head.ref === branch && head.repo_id === base.repo_id);
      return found && pullOf(found);
    },
    stateOf: async ({ number }) => stateIn(await call('GET', `${repo}/pulls/${number}`)),
    create: async ({ draft, title, ...rest }) =>
      pullOf(await call('POST', `${repo}/pulls`, { ...rest, title: draft ? `WIP: ${title}` : title })),
    async update({ number }, change) {
      const patch = () => call('PATCH', `${repo}/pulls/${number}`, change);
      // After a merge Gitea changes the base by itself, and then takes the pull request for a twin of itself.
      await patch().catch((error) => (error.status === 409 ? patch() : Promise.reject(error)));
    },
    async comments({ number }) {
      const reviews = (await all<Review>(`${repo}/pulls/${number}/reviews`)).filter(({ state }) => state !== 'PENDING');
      const inline: Comment[] = [];
      for (const { id } of reviews.filter(({ comments_count }) => comments_count))
        inline.push(...(await call<Comment[]>('GET', `${repo}/pulls/${number}/reviews/${id}/comments`)));
      // Only the first comment of a thread says that it is resolved.
      const threadOf = (one: Comment) => `${one.path} ${one.position} ${one.original_position}`;
      const resolved = new Set(inline.filter(({ resolver }) => resolver).map(threadOf));
      return [
        ...reviews
          .filter(({ state, dismissed }) => state !== 'APPROVED' && !dismissed)
          .map((one) => said('review', one)),
        ...inline
          .filter((one) => !resolved.has(threadOf(one)))
          .map((one) => ({ ...said('comment', one), path: one.path, line: one.position || one.original_position })),
      ];
    },
    async mayWrite(user) {
      const ifRefused = (error: unknown) => {
        if (!(error instanceof Refused && [403, 404].includes(error.status))) throw error;
        return undefined;
      };
      const path = `${repo}/collaborators/${encodeURIComponent(user)}/permission`;
      const told = await call<{ permission: string }>('GET', path).catch(ifRefused);
      if (told) return ['write', 'admin', 'owner'].includes(told.permission);
      // Only an admin may ask that. Outside an organisation, those who can be assigned are those who can write.
      const teams = await call('GET', `${repo}/teams`).then(
        () => true,
        (error) => error.status !== 405,
      );
      return teams
        ? undefined
        : (await call<{ login: string }[]>('GET', `${repo}/assignees`)).some(({ login }) => login === user);
    },
    answer: ({ number }, { url }, text) =>
      call('POST', `${repo}/issues/${number}/comments`, { body: `On ${url}\n\n${text}` }),
  };
}
