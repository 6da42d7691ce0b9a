import * as z from 'zod';
import { changes, event, name, prose, records } from './common.ts';

export const tipMoved = event('tip_moved', {
  commit: name,
  why: prose,
  changes: changes.optional(),
  records: records.optional(),
  /** Their branch's commit. `snapshot` is from format 1: that commit with their .kelix files. */
  owner: z.object({ head: name, snapshot: name.optional() }).optional(),
  /** Where they put the run branch. */
  adopted: name.optional(),
  /** Every iteration whose commit is no longer on the branch. */
  offBranch: z.array(z.number()).optional(),
  /** The commits that Kelix has made anew on another parent. */
  moved: z.array(z.object({ iteration: z.number(), commit: name })).optional(),
  /** The landings that the base has, each with the commit that brought it. */
  merged: z.array(z.object({ iteration: z.number(), commit: name })).optional(),
  /** It is a merge of Kelix's, which reaches the branch only once it has passed. */
  isUnchecked: z.boolean().optional(),
  /** The tip may no longer hold the records as they last landed. */
  recordsLost: z.boolean().optional(),
});

export const published = event('published', { commit: name, parked: z.boolean() });

// The move changes nothing that the run keeps.
export const moveEnded = event('move_ended', {});

// `byHand` is a merge that has written no records into the owner's files, such as one with git alone.
export const merged = event('merged', {
  commit: name,
  into: name.optional(),
  byHand: z.boolean().optional(),
  lacksRecords: z.boolean().optional(),
});

/** The intent to move a branch, or with null a detached HEAD. `result` follows once it has moved. */
export const move = z.object({
  branch: name.nullable(),
  from: name.optional(),
  to: name,
  /** The ref that keeps the old tip, and is made in the same transaction. */
  kept: name.optional(),
  /** What is staged in the owner's index beforehand. */
  staged: z.array(name).optional(),
  result: z.discriminatedUnion('type', [tipMoved, published, moveEnded, merged]),
});
