import { KelixError } from '../../util/errors.ts';
import { MB, readText } from '../../util/files.ts';
import { normalised } from '../../util/text.ts';

const MAX_GOAL = 32_000;

/** Undefined if neither was given. The file wins, and is found from the shell's folder. */
export function readGoal(text: string | undefined, file: string | undefined): string | undefined {
  if (text === undefined && file === undefined) return undefined;
  const given = file === undefined ? text : readText(file, MB)?.text;
  if (given === undefined) throw new KelixError(`the goal file ${file} does not exist.`);
  const goal = normalised(given).trim();
  if (!goal) throw new KelixError('the goal is empty. Say what you want built.');
  if (goal.length > MAX_GOAL)
    throw new KelixError(
      `the goal is over ${MAX_GOAL} characters. Commit it as a file, and let a short goal point to that.`,
    );
  return goal;
}
