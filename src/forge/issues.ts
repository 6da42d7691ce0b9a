import * as z from 'zod';
import { type Api, unless } from './api.ts';
import type { Issues } from './forge.ts';
import { commentOf, login, saidShape, time, words } from './shapes.ts';

const issueShape = z.object({
  id: z.number(),
  number: z.number(),
  html_url: z.string(),
  state: z.string(),
  title: z.string(),
  body: words,
  user: login,
  updated_at: time,
  labels: z.array(z.object({ name: z.string() })).nullable(),
  pull_request: z.unknown().optional(),
});

/** One entry of an issue's history. */
export interface IssueEvent {
  id: number;
  by: string;
  at: number;
  /** The label that it added. */
  label?: string;
  isRetitling: boolean;
}

export interface IssueDialect extends Pick<Issues, 'isOlderThan'> {
  /** Oldest first. */
  events(number: number): Promise<IssueEvent[]>;
}

const isSame = (one: string | undefined, other: string) => one?.toLowerCase() === other.toLowerCase();

/** Gitea lists every issue for a label that it does not know, so the list's own filter is not trusted. */
const isWanted = ({ state, labels, pull_request }: z.infer<typeof issueShape>, label: string): boolean =>
  state === 'open' && !pull_request && !!labels?.some(({ name }) => isSame(name, label));

export function issuesOf(api: Api, path: string, { events, isOlderThan }: IssueDialect): Issues {
  const issues = `repos/${path}/issues`;
  return {
    isOlderThan,
    withLabel: async (label) =>
      (await api.all(issueShape, `${issues}?labels=${encodeURIComponent(label)}&state=open`))
        .filter((issue) => isWanted(issue, label))
        .sort((a, b) => a.number - b.number)
        .map(({ number, html_url: url, title, body, user, updated_at }) => ({
          number,
          url,
          title,
          body,
          author: user,
          updatedAt: updated_at,
        })),
    async hasLabel(number, label) {
      const issue = await api.get(issueShape, `${issues}/${number}`).catch(unless(404, 410));
      return issue !== undefined && isWanted(issue, label);
    },
    async labelling(number, label) {
      const all = await events(number);
      const last = all.findLast((event) => isSame(event.label, label));
      if (!last) return undefined;
      const isRetitled = all.slice(all.indexOf(last)).some(({ isRetitling }) => isRetitling);
      return { id: String(last.id), by: last.by, at: last.at, isRetitled };
    },
    comments: async (number) =>
      (await api.all(saidShape, `${issues}/${number}/comments`)).map((one) => commentOf('plain', one)),
    post: async (number, body) =>
      commentOf('plain', await api.call(saidShape, 'POST', `${issues}/${number}/comments`, { body })),
    async edit(id, body) {
      await api.text('PATCH', `${issues}/comments/${id.replace('plain-', '')}`, { body });
    },
  };
}
