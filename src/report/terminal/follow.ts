import fs from 'node:fs';
import { join } from 'node:path';
import { OUTPUT_HEADING } from '../../agents/transcript.ts';
import { numbered } from '../../config/paths.ts';
import { createLineBuffer } from '../../process/lines.ts';
import { liveRunner } from '../../project/lock.ts';
import type { Stored } from '../../state/events.ts';
import { fold } from '../../state/fold.ts';
import { journalFile, parseEvents, type RunRecord } from '../../state/journal.ts';
import { pause } from '../../util/async.ts';
import { MB } from '../../util/files.ts';
import { indent } from '../../util/text.ts';
import { narrate } from './narrate.ts';
import type { Row } from './row.ts';

/** Gives the whole lines that a file has gained since the last call. */
function tailFile(path: string): () => string {
  let offset = 0;
  let gained = '';
  const lines = createLineBuffer((text) => {
    gained += text;
  });
  return () => {
    gained = '';
    for (let size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0; offset < size; ) {
      const chunk = Buffer.alloc(Math.min(size - offset, MB));
      const file = fs.openSync(path, 'r');
      fs.readSync(file, chunk, 0, chunk.length, offset);
      fs.closeSync(file);
      offset += chunk.length;
      lines.push(chunk);
    }
    return gained;
  };
}

/** Tells of a live run until it ends: its events, and what its agents say. It only reads. */
export async function follow(
  root: string,
  { folder, state, events, unsaved }: RunRecord,
  signal: AbortSignal,
  show: (rows: Row[]) => void,
  onEvent: (event: Stored) => void,
): Promise<void> {
  const journal = tailFile(journalFile(folder));
  let alreadyFolded = events.length - unsaved.length;
  const transcripts = new Map<number, () => string>();
  const showTranscript = (iteration: number, worker: string) => {
    const read = transcripts.get(iteration) ?? tailFile(join(folder, `iter-${numbered(iteration)}.log`));
    transcripts.set(iteration, read);
    const text = read().split(OUTPUT_HEADING).at(-1)?.trimEnd();
    if (text) show([{ tone: 'dim', text: indent(text, worker === 'solo' ? '  ' : `  [${worker}] `) }]);
  };
  for (let live = true; live && !signal.aborted; await pause(live ? 200 : 0, signal)) {
    // Asked first, so that the runner's last events are still read.
    live = liveRunner(root)?.runId === state.id;
    for (const event of parseEvents(journal(), journalFile(folder))) {
      if (alreadyFolded-- > 0) continue;
      if (event.type === 'iteration_ended') {
        showTranscript(event.iteration, event.worker);
        transcripts.delete(event.iteration);
      }
      fold(state, event);
      onEvent(event);
      show(narrate(event, state));
    }
    for (const { iteration, worker } of state.open.values()) showTranscript(iteration, worker);
  }
}
