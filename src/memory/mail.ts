import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PATHS } from '../config/paths.ts';
import { scrub } from '../secrets/secrets.ts';
import { keepOutOfGit, MB, namesIn, readUntrusted, remove, writeAtomic } from '../util/files.ts';
import { clip, fileName, plain } from '../util/text.ts';
import { timeStamp } from '../util/time.ts';

const MOST_SENT = 10;
const LONGEST = 8000;

/** So that what is there afterwards is the iteration's own. An agent may have put a link on the way to it. */
export function emptyOutbox(worktree: string): void {
  const folder = join(realpathSync(worktree), dirname(PATHS.mailbox));
  if (existsSync(folder) && realpathSync(folder) === folder) remove(join(worktree, PATHS.mailbox));
}

/** The notes that an agent has written. */
export const readOutbox = (worktree: string): string[] =>
  namesIn(join(worktree, PATHS.mailbox))
    .flatMap((name) => readUntrusted(worktree, `${PATHS.mailbox}/${name}`, MB)?.trim() || [])
    .slice(0, MOST_SENT);

/** Puts an iteration's notes into the mailbox that every prompt reads. */
export function deliver(root: string, notes: string[], sender: string): void {
  const time = timeStamp(Date.now());
  for (const [index, text] of notes.slice(0, MOST_SENT).entries()) {
    keepOutOfGit(join(root, PATHS.mailbox, '..'), ['*']);
    writeAtomic(
      join(root, PATHS.mailbox, `${time}-${index}-${fileName(sender)}.md`),
      `${clip(scrub(plain(text)), LONGEST)}\n`,
    );
  }
}
