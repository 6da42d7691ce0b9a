// The refs that a run keeps in the owner's repository, beside its branch.

/** The tip, while the branch may not move to it. */
export const parkedRef = (runId: string): string => `refs/kelix/runs/${runId}`;

export const attemptsRef = (runId: string): string => `refs/kelix/attempts/${runId}`;

/** Only runs of format 1 have one. */
export const snapshotRef = (runId: string): string => `refs/kelix/snapshots/${runId}`;

export const droppedRef = (runId: string): string => `refs/kelix/dropped/${runId}`;

/** The branch as it was before each time that Kelix replaced its commits. */
export const beforeRef = (runId: string): string => `refs/kelix/before/${runId}`;

/** What `kelix pr` has pushed. */
export const pushedRef = (runId: string): string => `refs/kelix/pushed/${runId}`;

export const RUN_BRANCH = /run-\d{8}-\d{6}-\d{3}$/;

/** The remote's base, as `kelix auto` last fetched it. */
export const autoBaseRef = 'refs/kelix/base';
