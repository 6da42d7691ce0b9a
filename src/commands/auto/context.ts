import type { Forge, PullState } from '../../forge/forge.ts';
import type { Remote } from '../../forge/remote.ts';
import type { Halt } from '../../project/halt.ts';
import type { Notice } from '../../report/notify.ts';
import type { Settings } from '../../run/start/preflight.ts';
import type { Stored } from '../../state/events.ts';
import type { RunState } from '../../state/state.ts';
import type { Tracking } from './tracking.ts';

/** What stays the same from pass to pass. */
export interface Auto {
  settings: Settings;
  /** Where its branches go. */
  remote: Remote;
  /** How long it may work in a day. */
  dailyMs: number | undefined;
  halt: Halt;
  tracking: Tracking;
  show(event: Stored, state: RunState): void;
  warn(text: string): void;
  notify(notice: Notice): void;
}

export interface Pass extends Auto {
  forge: Forge;
  /** The token's account. */
  user: string;
  /** The remote's base, as it was last fetched. */
  base: { branch: string; commit: string };
  /** The open pull requests and Kelix's branches, as they were when the pass began. */
  pulls: PullState[];
  heads: Map<string, string>;
  /** One pull request is being brought up to date for its merge. Any other would be behind again after that. */
  isUpdating?: boolean;
}
