import * as z from 'zod';

/** What the body of a pull request holds for later passes. */
export const pullMark = z.object({
  /** The commit that the verdict is of. */
  commit: z.string(),
  verdict: z.enum(['clear', 'read']),
  /** The task's words and the ids of the comments, as the work has them. */
  wording: z.string(),
  taken: z.array(z.string()),
  /** How often red CI has sent it back, and whether any CI has answered for it. */
  revisions: z.number(),
  hasCi: z.boolean(),
  /** Its caveats and disputes, which no revision takes away. */
  doubts: z.array(z.string()),
});

export const NO_RECORD = 'Kelix has no record of the earlier work on this branch';

export type PullMark = z.infer<typeof pullMark>;
