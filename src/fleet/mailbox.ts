import { join } from 'node:path';
import { keepOutOfGit, MB, namesIn, readUntrusted, writeAtomic } from '../base/files.ts';
import { clip, fileName, plain } from '../base/text.ts';
import { PATHS } from '../config/paths.ts';
import { scrub } from '../security/secrets.ts';

const MOST_SENT = 10;
const LONGEST = 8000;

/** The notes in a worktree's mailbox, by name. */
export const outbox = (worktree: string): Map<string, string> =>
  new Map(
    namesIn(join(worktree, PATHS.mailbox)).map((name) => [
      name,
      readUntrusted(worktree, `${PATHS.mailbox}/${name}`, MB)?.trim() ?? '',
    ]),
  );

/** Moves what an iteration wrote to the mailbox that every prompt reads. True if there was anything. */
export function deliver(root: string, worktree: string, before: Map<string, string>, sender: string): boolean {
  const notes = [...outbox(worktree)].filter(([name, text]) => text && before.get(name) !== text).slice(0, MOST_SENT);
  const time = new Date().toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');
  for (const [index, [, text]] of notes.entries()) {
    keepOutOfGit(join(root, PATHS.mailbox, '..'), ['*']);
    writeAtomic(
      join(root, PATHS.mailbox, `${time}-${index}-${fileName(sender)}.md`),
      `${clip(scrub(plain(text)), LONGEST)}\n`,
    );
  }
  return notes.length > 0;
}
