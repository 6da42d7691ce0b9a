import type { LinearDocument } from '@linear/sdk';
import * as z from 'zod';
import { withMark } from '../forge/marks.ts';
import { time, words } from '../forge/shapes.ts';
import { KelixError, messageOf } from '../util/errors.ts';
import { hash } from '../util/text.ts';
import { request } from './linear-api.ts';
import type { Issue, IssueComment, Labelled, LabelledIssue, Tracker } from './tracker.ts';

// Only the SDK's types are used: its code would triple the size of Kelix for a few requests.

const PAGE = 'pageInfo { hasNextPage endCursor }';
const USER = '{ displayName guest app isMe }';
const ISSUES = `query Issues($filter: IssueFilter, $after: String) {
  page: issues(filter: $filter, first: 50, after: $after) { nodes { id identifier url title description priority } ${PAGE} }
}`;
const COMMENTS = `query Comments($filter: CommentFilter, $after: String) {
  page: comments(filter: $filter, first: 50, after: $after) { nodes { id url body createdAt user ${USER} externalUser { id } } ${PAGE} }
}`;
const HISTORY = `query History($id: String!) { issue(id: $id) {
  createdAt creator ${USER} externalUserCreator { id } integrationSourceType
  history(first: 100) { nodes { id createdAt updatedAt actor ${USER} addedLabels { name } toTitle updatedDescription } ${PAGE} }
} }`;
const COMMENT = 'mutation Comment($input: CommentCreateInput!) { commentCreate(input: $input) { success } }';
const EDIT =
  'mutation Edit($id: String!, $input: CommentUpdateInput!) { commentUpdate(id: $id, input: $input) { success } }';
const PRIORITIES = [50, 95, 80, 60, 40];

interface Choice {
  team?: string;
  label?: string;
}

const issueShape = z.object({
  id: z.string(),
  identifier: z.string(),
  url: words,
  title: z.string(),
  description: words,
  priority: z.number(),
});
const userShape = z
  .object({ displayName: z.string(), guest: z.boolean(), app: z.boolean(), isMe: z.boolean() })
  .nullable();
const pageOf = <T>(node: z.ZodType<T>) =>
  z.object({ nodes: z.array(node), pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullish() }) });

export function linear(choice: Choice): Tracker {
  const filter = filterFor(choice);
  return {
    name: 'linear',
    issues: async () => (await all(issueShape, ISSUES, filter)).map(issueOf),
    comment: async (issueId, body, key) => void (await comment(issueId, body, key)),
  };
}

export async function labelledOnLinear(choice: Required<Choice>): Promise<LabelledIssue[]> {
  const filter = filterFor(choice);
  return (await all(issueShape, ISSUES, filter)).reverse().map((issue) => ({
    ...issueOf(issue),
    url: issue.url,
    name: issue.identifier,
    isWanted: async () => (await all(issueShape, ISSUES, { ...filter, id: { eq: issue.id } })).length > 0,
    labelling: () => labelling(issue.id, choice.label),
    comments: () => comments(issue.id),
    async post(text, mark) {
      const body = withMark(text, mark, 'as code');
      const id = await comment(issue.id, body, hash(`${issue.id} ${body} ${Date.now()}`, 32));
      return { id, url: issue.url, author: '', body, isOwnAccount: true, byWriter: async () => true };
    },
    edit: editOnLinear,
  }));
}

export const editOnLinear: LabelledIssue['edit'] = async (id, text, mark) => {
  const body = withMark(text, mark, 'as code');
  await request(EDIT, { id, input: { body } });
  return body;
};

function filterFor({ team, label }: Choice): LinearDocument.IssueFilter {
  if (!team && !label) throw new KelixError('say which issues to pull, with --team KEY or --label NAME.');
  if (!process.env.LINEAR_API_KEY?.trim())
    throw new KelixError("LINEAR_API_KEY is not set. Make a personal API key in Linear's settings, and export it.");
  return {
    state: { type: { nin: ['completed', 'canceled', 'duplicate'] } },
    team: team ? { key: { eqIgnoreCase: team } } : undefined,
    labels: label ? { name: { eqIgnoreCase: label } } : undefined,
  };
}

const issueOf = ({ id, identifier, title, description, priority }: z.infer<typeof issueShape>): Issue => ({
  id: identifier,
  reference: id,
  title,
  body: description,
  priority: PRIORITIES[priority],
});

async function ask<T>(shape: z.ZodType<T>, query: string, variables: object): Promise<T> {
  const { data, error } = shape.safeParse(await request(query, variables));
  if (error) throw new KelixError(`Linear's answer lacks ${error.issues[0]?.path.join('.')}. Try again later.`, 1);
  return data;
}

async function all<T>(node: z.ZodType<T>, query: string, filter: object): Promise<T[]> {
  const found: T[] = [];
  const cursors = new Set<string | undefined>([undefined]);
  for (const after of cursors) {
    const { page } = await ask(z.object({ page: pageOf(node) }), query, { filter, after });
    found.push(...page.nodes);
    if (page.pageInfo.hasNextPage) cursors.add(page.pageInfo.endCursor ?? undefined);
  }
  return found;
}

/** With an id of our own, a request whose answer was lost cannot post twice. */
async function comment(issueId: string, body: string, key: string): Promise<string> {
  const id = key.replace(/(.{8})(.{4}).(.{3}).(.{3})(.{12})/, '$1-$2-4$3-8$4-$5');
  const input: LinearDocument.CommentCreateInput = { id, issueId, body };
  try {
    const { commentCreate } = await request<{ commentCreate?: { success: boolean } }>(COMMENT, { input });
    if (!commentCreate?.success) throw new KelixError('Linear did not take the comment.', 1);
  } catch (error) {
    if (!/already exists|conflict on insert/i.test(messageOf(error))) throw error;
  }
  return id;
}

/** Linear knows nothing of write access to the code. A full member of the workspace stands for that. */
const isMember = (user: z.infer<typeof userShape>): boolean => user !== null && !user.guest && !user.app;

async function comments(id: string): Promise<IssueComment[]> {
  const shape = z.object({
    id: z.string(),
    url: z.string(),
    body: z.string(),
    createdAt: time,
    user: userShape,
    externalUser: z.unknown(),
  });
  const filter: LinearDocument.CommentFilter = { issue: { id: { eq: id } } };
  return (await all(shape, COMMENTS, filter))
    .sort((a, b) => a.createdAt - b.createdAt)
    .map(({ user, externalUser, ...said }) => ({
      ...said,
      author: user?.displayName ?? '',
      isOwnAccount: user?.isMe === true,
      byWriter: async () => isMember(user) && !externalUser,
    }));
}

const historyShape = z.object({
  createdAt: time,
  creator: userShape,
  externalUserCreator: z.unknown(),
  integrationSourceType: z.unknown(),
  history: pageOf(
    z.object({
      id: z.string(),
      createdAt: time,
      updatedAt: time,
      actor: userShape,
      addedLabels: z.array(z.object({ name: z.string() })).nullable(),
      toTitle: z.string().nullable(),
      updatedDescription: z.boolean().nullable(),
    }),
  ),
});

/** A label that an issue was made with is in no history. */
async function labelling(id: string, label: string): Promise<Labelled | undefined> {
  const { issue } = await ask(z.object({ issue: historyShape }), HISTORY, { id });
  const { nodes, pageInfo } = issue.history;
  const last = nodes
    .toSorted((a, b) => a.createdAt - b.createdAt)
    .findLast(({ addedLabels }) => addedLabels?.some(({ name }) => name.toLowerCase() === label.toLowerCase()));
  if (!last && pageInfo.hasNextPage) return undefined;
  const isWritersText = isMember(issue.creator) && !issue.externalUserCreator && !issue.integrationSourceType;
  const at = (last ?? issue).createdAt;
  const isEdited = nodes.some((one) => (one.toTitle !== null || one.updatedDescription) && one.updatedAt >= at);
  return {
    id: last?.id ?? 'made',
    by: (last ? last.actor : issue.creator)?.displayName ?? 'an integration',
    at,
    byWriter: last ? isMember(last.actor) : isWritersText,
    isWritersText,
    isUnchanged: async () => !isEdited,
  };
}
