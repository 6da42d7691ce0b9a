import * as z from 'zod';
import type { CiCheck, Comment, PullState } from './forge.ts';

// What GitHub and Gitea describe alike.

/** An account that is deleted has no name. */
export const login = z
  .object({ login: z.string() })
  .nullish()
  .transform((user) => user?.login ?? '');
export const words = z
  .string()
  .nullish()
  .transform((text) => text ?? '');
export const time = words.transform((text) => Date.parse(text) || 0);

export const repositoryShape = z.object({
  id: z.number(),
  full_name: z.string(),
  default_branch: z.string(),
  parent: z.object({ full_name: z.string() }).nullish(),
  permissions: z.object({ push: z.boolean(), pull: z.boolean() }).nullish(),
  allow_squash_merge: z.boolean().optional(),
  allow_merge_commit: z.boolean().optional(),
  allow_merge_commits: z.boolean().optional(),
});
export type Described = z.infer<typeof repositoryShape>;

export const pullShape = z.object({
  id: z.number(),
  number: z.number(),
  html_url: z.string(),
  state: z.string(),
  title: z.string(),
  body: words,
  user: login,
  draft: z.boolean().optional(),
  created_at: time,
  closed_at: time,
  merged_at: time,
  merge_commit_sha: z.string().nullish(),
  head: z.object({ ref: z.string(), sha: z.string(), repo: z.object({ id: z.number() }).nullish() }),
  base: z.object({ ref: z.string() }),
});

export const pullOf = (pull: z.infer<typeof pullShape>): PullState => ({
  number: pull.number,
  url: pull.html_url,
  state: pull.merged_at ? 'merged' : pull.state === 'open' ? 'open' : 'closed',
  title: pull.title,
  body: pull.body,
  author: pull.user,
  branch: pull.head.ref,
  commit: pull.head.sha,
  base: pull.base.ref,
  isDraft: pull.draft ?? false,
  openedAt: pull.created_at,
  closedAt: pull.closed_at,
  mergedAs: (pull.merged_at && pull.merge_commit_sha) || undefined,
});

export const saidShape = z.object({ id: z.number(), html_url: z.string(), body: words, user: login });

export const commentOf = (kind: string, { id, html_url, body, user }: z.infer<typeof saidShape>): Comment => ({
  id: `${kind}-${id}`,
  url: html_url,
  body,
  author: user,
});

export const reviewShape = saidShape.extend({
  state: z.string(),
  dismissed: z.boolean().optional(),
  comments_count: z.number().optional(),
});
export type ReviewRow = z.infer<typeof reviewShape>;

/** What is not known to be harmless is red, so that a new kind of result merges nothing. */
export function ciStateOf(result: string): CiCheck['state'] {
  if (['success', 'neutral', 'skipped', 'warning'].includes(result)) return 'green';
  return ['pending', 'action_required', 'stale', 'cancelled'].includes(result) ? 'pending' : 'red';
}
