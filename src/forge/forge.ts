export interface Pull {
  number: number;
  url: string;
}

export interface PullState {
  /** Without a merge. */
  isClosed: boolean;
  merge?: Merge;
}

/** `commit` is what the pull request became on the branch `base`. */
export interface Merge {
  base: string;
  commit: string;
  /** The commit that its branch was at, and when it was merged, in epoch milliseconds. */
  head?: string;
  at: number;
}

/** Both forges describe a pull request with these fields. */
export interface Described {
  state?: string;
  merged?: boolean;
  merge_commit_sha?: string | null;
  merged_at?: string | null;
  base?: { ref: string };
  head?: { sha: string };
}

export function stateIn({ state, merged, merge_commit_sha: commit, merged_at, base, head }: Described = {}): PullState {
  if (!merged || !commit || !base) return { isClosed: state === 'closed' && !merged };
  return { isClosed: false, merge: { base: base.ref, commit, head: head?.sha, at: Date.parse(merged_at ?? '') } };
}

export interface NewPull {
  head: string;
  base: string;
  title: string;
  body: string;
  draft: boolean;
}

export interface ReviewComment {
  /** Unique in the repository. */
  id: string;
  url: string;
  author: string;
  body: string;
  path?: string;
  line?: number;
}

/** Where pull requests live. */
export interface Forge {
  /** The open pull request from this branch. */
  find(head: string): Promise<Pull | undefined>;
  stateOf(pull: Pull): Promise<PullState>;
  create(pull: NewPull): Promise<Pull>;
  update(pull: Pull, change: Pick<NewPull, 'base' | 'body'>): Promise<void>;
  /** The comments of unresolved threads, and the words of reviews that neither approve nor were dismissed. */
  comments(pull: Pull): Promise<ReviewComment[]>;
  /** Undefined if the forge will not say. */
  mayWrite(user: string): Promise<boolean | undefined>;
  answer(pull: Pull, comment: Pick<ReviewComment, 'id' | 'url'>, text: string): Promise<void>;
}

/** Ends each of Kelix's own comments, which the owner's account posts. */
export const OWN_MARK = '<!-- kelix -->';
