import type { NewTask } from '../backlog/task.ts';
import { scrub } from '../secrets/secrets.ts';
import { clip, oneLine, plain } from '../util/text.ts';

/** What stands above a commit's trailers. `setting` is `[git] message`. */
export function wordCommit(setting: string, { id, title }: Pick<NewTask, 'id' | 'title'>, agents = ''): string {
  const values: Record<string, string> = { id, title: oneLine(title) };
  const filled = setting.replace(/\{(id|title)\}/g, (_, name: string) => values[name] ?? '');
  const chosen = { task: '', agent: agents }[setting] ?? filled;
  // Lines like these are read back as facts.
  const safe = scrub(plain(chosen)).replace(/^\s*(Kelix-[\w-]+:|This reverts commit).*/gim, '');
  return clip(safe.trim(), 4000) || oneLine(scrub(`${id}: ${title}`));
}
