import { type Api, Refused, unless } from './api.ts';
import type { CiCheck, Comment, Forge, Issues, NewPull, Pull, PullState, Review } from './forge.ts';
import type { Remote } from './remote.ts';
import { commentOf, type Described, pullOf, pullShape, type ReviewRow, reviewShape } from './shapes.ts';

/** The repository that pull requests go to, and the one that their branches are in. */
export interface Repositories {
  base: Described;
  head: Described;
}

export type MergeMethod = 'squash' | 'merge' | 'rebase';

/** Where GitHub and Gitea differ. A `head` is a branch, with its repository's owner before it. */
export interface Dialect extends Pick<Forge, 'name' | 'user' | 'token' | 'mayWrite' | 'issues'> {
  lastPull(head: string, base: string): Promise<PullState | undefined>;
  asDraft(pull: Pick<NewPull, 'title'>): object;
  /** The comments of unresolved threads. */
  threads(pull: Pull, reviews: ReviewRow[]): Promise<Comment[]>;
  /** Answers inside a thread, and says whether it could. */
  reply?(pull: Pull, id: string, text: string): Promise<boolean>;
  checks(commit: string): Promise<CiCheck[]>;
  merge(pull: Pull, request: Record<'commit' | 'title' | 'message', string> & { method: MergeMethod }): Promise<void>;
}

export function forgeOf(api: Api, { base, head }: Repositories, remote: Remote, dialect: Dialect): Forge {
  const { name, user, token, issues, checks } = dialect;
  const pulls = `repos/${base.full_name}/pulls`;
  const ownerOfHead = head.full_name.split('/')[0];
  const headOf = (branch: string) => (head.id === base.id && name === 'gitea' ? branch : `${ownerOfHead}:${branch}`);
  const writers = new Map<string, Promise<boolean | undefined>>();
  return {
    name,
    user,
    token,
    issues,
    checks,
    repository: { path: base.full_name, remote, defaultBranch: base.default_branch },
    // GitHub says no to everything for the token of a workflow.
    mayPush: head.permissions?.pull ? head.permissions.push : undefined,
    async tryWriting() {
      // A request that lacks its fields is refused as invalid, but only once the token has passed.
      for (const path of [pulls, `repos/${base.full_name}/issues`]) await api.text('POST', path, {}).catch(unless(422));
    },
    mayWrite(login) {
      if (!writers.has(login)) writers.set(login, login ? dialect.mayWrite(login) : Promise.resolve(false));
      return writers.get(login) as Promise<boolean | undefined>;
    },
    openPulls: async () =>
      (await api.all(pullShape, `${pulls}?state=open`)).filter((one) => one.head.repo?.id === head.id).map(pullOf),
    lastPull: (branch, into) => dialect.lastPull(headOf(branch), into),
    stateOf: async ({ number }) => pullOf(await api.get(pullShape, `${pulls}/${number}`)),
    async create({ draft, head: branch, ...rest }) {
      const request = { ...rest, head: headOf(branch), ...(draft && dialect.asDraft(rest)) };
      return pullOf(await api.call(pullShape, 'POST', pulls, request));
    },
    async update(pull, { base: into = pull.base, body }) {
      const patch = () =>
        api.text('PATCH', `${pulls}/${pull.number}`, { body, ...(into !== pull.base && { base: into }) });
      // After a merge Gitea changes the base by itself, and then takes the pull request for a twin of itself.
      if ((await patch().catch(unless(409))) === undefined) await patch();
    },
    async reviewOf(pull) {
      const reviews = await api.all(reviewShape, `${pulls}/${pull.number}/reviews`);
      return reviewFrom(pull, reviews, dialect, issues);
    },
    async answer(pull, { id, url }, text) {
      if (!(await dialect.reply?.(pull, id, text))) await issues.post(pull.number, `On ${url}\n\n${text}`);
    },
    merge: (pull, request) =>
      dialect.merge(pull, { ...request, title: `${pull.title} (#${pull.number})`, method: methodFor(base) }).then(
        () => undefined,
        (error) => (error instanceof Refused && error.status < 500 ? error.reason : Promise.reject(error)),
      ),
  };
}

const OBJECTS = ['CHANGES_REQUESTED', 'REQUEST_CHANGES'];

/** A reviewer's latest approval or objection stands, and an approval settles the words of their earlier reviews. */
async function reviewFrom(pull: Pull, all: ReviewRow[], dialect: Dialect, issues: Issues): Promise<Review> {
  const reviews = all.filter(({ state }) => state !== 'PENDING');
  const standing = reviews.filter(({ state, dismissed }) => !dismissed && state !== 'DISMISSED');
  const isSettled = (review: ReviewRow) =>
    reviews.slice(reviews.indexOf(review)).some(({ user, state }) => user === review.user && state === 'APPROVED');
  const open = standing.filter((review) => !isSettled(review));
  return {
    comments: [
      ...open.map((review) => commentOf('review', review)),
      ...(await dialect.threads(pull, reviews)),
      ...(await issues.comments(pull.number)),
    ].filter(({ body }) => body.trim()),
    objectors: [...new Set(open.filter(({ state }) => OBJECTS.includes(state)).map(({ user }) => user))],
  };
}

/** A pull request is one task, and its branch may hold merges of the base. */
function methodFor({ allow_squash_merge = true, allow_merge_commit, allow_merge_commits }: Described): MergeMethod {
  if (allow_squash_merge) return 'squash';
  return (allow_merge_commit ?? allow_merge_commits) ? 'merge' : 'rebase';
}
