import type { Remote } from './remote.ts';

export interface Pull {
  number: number;
  url: string;
}

export interface PullState extends Pull {
  state: 'open' | 'closed' | 'merged';
  title: string;
  body: string;
  author: string;
  /** Its own branch with its commit, and the branch that it goes into. */
  branch: string;
  commit: string;
  base: string;
  isDraft: boolean;
  /** In epoch milliseconds. */
  openedAt: number;
  closedAt: number;
  /** What it became on the base. */
  mergedAs?: string;
}

export interface NewPull {
  head: string;
  base: string;
  title: string;
  body: string;
  draft: boolean;
}

export interface Comment {
  /** Unique in the repository. */
  id: string;
  url: string;
  author: string;
  body: string;
  path?: string;
  line?: number;
}

export interface Review {
  /** Those of unresolved threads, the words of the reviews that stand, and the comments outside any review. */
  comments: Comment[];
  /** Whose latest review asks for changes. */
  objectors: string[];
}

/** One result of CI. */
export interface CiCheck {
  name: string;
  description: string;
  state: 'green' | 'red' | 'pending';
  /** It is of the forge's own Actions. */
  isWorkflow?: boolean;
  /** Its log, if the forge has that. */
  log?(): Promise<string>;
}

export type Ci = CiCheck['state'] | 'none';

export const ciOf = (checks: CiCheck[]): Ci =>
  (['red', 'pending', 'green'] as const).find((state) => checks.some((check) => check.state === state)) ?? 'none';

/** Where pull requests live. */
export interface Forge {
  name: 'github' | 'gitea';
  /** The repository that they go to. If the owner pushes to a fork of it, that is another remote. */
  repository: { path: string; remote: Remote; defaultBranch: string };
  /** Undefined if the forge does not say. */
  mayPush?: boolean;
  issues: Issues;
  /** The token's account, and the token itself. */
  user(): Promise<string>;
  token(): Promise<string>;
  /** Throws if the token may not open pull requests or write comments. It changes nothing. */
  tryWriting(): Promise<void>;
  /** Undefined if the forge will not say. */
  mayWrite(user: string): Promise<boolean | undefined>;
  /** Those from the repository that the owner pushes to. */
  openPulls(): Promise<PullState[]>;
  /** The one from this branch, in whatever state. */
  lastPull(branch: string, base: string): Promise<PullState | undefined>;
  stateOf(pull: Pull): Promise<PullState>;
  create(pull: NewPull): Promise<PullState>;
  update(pull: PullState, change: { base?: string; body: string }): Promise<void>;
  reviewOf(pull: Pull): Promise<Review>;
  answer(pull: Pull, comment: Pick<Comment, 'id' | 'url'>, text: string): Promise<void>;
  checks(commit: string): Promise<CiCheck[]>;
  /** Only while the pull request is at `commit`. Gives why the forge refuses, if it does. */
  merge(pull: PullState, request: { commit: string; message: string }): Promise<string | undefined>;
}

export interface ForgeIssue {
  number: number;
  url: string;
  title: string;
  body: string;
  author: string;
  updatedAt: number;
}

/** A repository's issues. A pull request has its plain comments here too. */
export interface Issues {
  /** Open ones, oldest first. */
  withLabel(label: string): Promise<ForgeIssue[]>;
  hasLabel(number: number, label: string): Promise<boolean>;
  /** The last time that it got the label, and whether it has had another title since. */
  labelling(number: number, label: string): Promise<Labelling | undefined>;
  /** Whether its text is known to be older than that. */
  isOlderThan(issue: ForgeIssue, time: number): Promise<boolean>;
  comments(number: number): Promise<Comment[]>;
  post(number: number, body: string): Promise<Comment>;
  edit(id: string, body: string): Promise<void>;
}

export interface Labelling {
  id: string;
  by: string;
  at: number;
  isRetitled: boolean;
}
