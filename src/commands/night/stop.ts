import { processOwner } from '../../git/layout.ts';
import { endTree } from '../../process/tree.ts';
import { liveRunner } from '../../project/lock.ts';
import { readStop, setStop } from '../../project/requests.ts';
import { pause } from '../../util/async.ts';

const PATIENCE_MS = 15_000;

/** Sets the kill switch, and says what that did. It reads no config, so a broken one cannot disable it. */
export async function stopRuns(root: string, now: boolean): Promise<string> {
  const isRunning = () => liveRunner(root)?.root === root;
  const wasRunning = isRunning();
  setStop(root, now || readStop(root) === 'now');
  if (now) {
    for (const deadline = Date.now() + PATIENCE_MS; isRunning() && Date.now() < deadline; ) await pause(100);
    // Also what a runner that died, or one that is suspended, has left running.
    await endTree({ mark: processOwner(root) });
  }
  const effect = !wasRunning
    ? 'Nothing is running.'
    : !isRunning()
      ? 'The run has ended.'
      : now
        ? 'The agent was ended, and the run is closing.'
        : 'The run ends after its current iteration; `kelix stop --now` ends it at once.';
  return `The kill switch is set. ${effect} No run starts until \`kelix stop --clear\`.`;
}
