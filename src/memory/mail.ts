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

/** Copies what an iteration wrote to the mailbox that every prompt reads. True if there was anything. */
export function deliver(root: string, worktree: string, sender: string): boolean {
  const notes = namesIn(join(worktree, PATHS.mailbox))
    .flatMap((name) => readUntrusted(worktree, `${PATHS.mailbox}/${name}`, MB)?.trim() || [])
    .slice(0, MOST_SENT);
  const time = timeStamp(Date.now());
  for (const [index, text] of notes.entries()) {
    keepOutOfGit(join(root, PATHS.mailbox, '..'), ['*']);
    writeAtomic(
      join(root, PATHS.mailbox, `${time}-${index}-${fileName(sender)}.md`),
      `${clip(scrub(plain(text)), LONGEST)}\n`,
    );
  }
  return notes.length > 0;
}
