import type { Comment } from '../forge/forge.ts';

export interface Issue {
  id: string;
  /** What the tracker takes to find it again. */
  reference: string;
  title: string;
  body: string;
  priority?: number;
}

/** What `kelix sync` needs. */
export interface Tracker {
  name: 'linear' | 'github' | 'gitea';
  issues(): Promise<Issue[]>;
  /** A second comment with the same key must not appear. */
  comment(reference: string, text: string, key: string): Promise<void>;
}

/** What `kelix auto` needs: who has said what, and a way to talk. */
export interface LabelledIssue extends Issue {
  url: string;
  /** How a pull request names it. */
  name: string;
  /** It is still open, and still has the label. */
  isWanted(): Promise<boolean>;
  labelling(): Promise<Labelled | undefined>;
  /** Oldest first. */
  comments(): Promise<IssueComment[]>;
  /** The mark goes below the text. */
  post(text: string, mark: object): Promise<IssueComment>;
  /** Gives the new body. */
  edit(id: string, text: string, mark: object): Promise<string>;
}

export interface IssueComment extends Comment {
  /** It is by the token's account, which may be a person's too. */
  isOwnAccount: boolean;
  byWriter(): Promise<boolean | undefined>;
}

/** The last time that an issue got the label. */
export interface Labelled {
  id: string;
  by: string;
  at: number;
  /** Undefined if the tracker will not say. */
  byWriter: boolean | undefined;
  isWritersText: boolean;
  /** Whether the text is known to be what it was then. */
  isUnchanged(): Promise<boolean>;
}
