import { KelixError } from '../../util/errors.ts';
import { findExecutable, parseJson } from '../../util/files.ts';
import { runGh } from '../gh.ts';
import type { Tracker } from './sync.ts';

const MOST_ISSUES = 5000;

/** Through the owner's own `gh`, so that Kelix holds no token. */
export function github(root: string, { label, repo }: { label: string; repo?: string }): Tracker {
  if (!findExecutable('gh'))
    throw new KelixError("gh was not found. Install GitHub's CLI, and log in with `gh auth login`.");
  const gh = (args: string[], input?: string) => runGh(root, ['issue', ...args], input);
  return {
    name: 'github',
    async issues() {
      const listed = await gh([
        'list',
        '--label',
        label,
        '--state',
        'open',
        '--limit',
        String(MOST_ISSUES),
        '--json',
        'number,title,body,url',
        ...(repo ? ['--repo', repo] : []),
      ]);
      const issues = parseJson<{ number: number; title: string; body?: string; url?: string }[]>(listed);
      if (!Array.isArray(issues))
        throw new KelixError('gh did not print a list of issues. Update it, and sync again.', 1);
      return issues
        .sort((a, b) => a.number - b.number)
        .map(({ number, title, body, url }) => ({
          id: `gh-${number}`,
          reference: url ?? String(number),
          title,
          body: body ?? '',
        }));
    },
    async comment(reference, text, key) {
      // Another clone, or a sync that was cut off, may have posted it.
      if ((await gh(['view', reference, '--json', 'comments'])).includes(key)) return;
      await gh(['comment', reference, '--body-file', '-'], `${text}\n\n<!-- kelix ${key} -->\n`);
    },
  };
}
