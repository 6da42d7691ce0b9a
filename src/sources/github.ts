import { runGh } from '../forge/gh.ts';
import { KelixError } from '../util/errors.ts';
import { findExecutable, parseJson } from '../util/files.ts';
import type { Tracker } from './tracker.ts';

const PAGE = 100;

interface GitHubIssue {
  number: number;
  title: string;
  body?: string | null;
  html_url?: string;
  pull_request?: object;
}

/** Through the owner's own `gh`, so that Kelix holds no token. */
export function github(root: string, { label, repo }: { label: string; repo?: string }): Tracker {
  if (!findExecutable('gh'))
    throw new KelixError("gh was not found. Install GitHub's CLI, and log in with `gh auth login`.");
  const gh = (args: string[], input?: string) => runGh(root, ['issue', ...args], input);
  return {
    name: 'github',
    async issues() {
      return (await listIssues(root, label, repo))
        .filter(({ pull_request }) => !pull_request)
        .sort((a, b) => a.number - b.number)
        .map(({ number, title, body, html_url: url }) => ({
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

/** `gh issue list` goes through search, which ends at 1,000 without a word. */
async function listIssues(root: string, label: string, repo = '{owner}/{repo}'): Promise<GitHubIssue[]> {
  const [name, owner, host] = repo.split('/').reverse();
  const path = `repos/${owner}/${name}/issues?labels=${encodeURIComponent(label)}&state=open&per_page=${PAGE}`;
  const issues: GitHubIssue[] = [];
  for (let page = 1; ; page++) {
    const listed = parseJson<GitHubIssue[]>(
      await runGh(root, ['api', `${path}&page=${page}`, ...(host ? ['--hostname', host] : [])]),
    );
    if (!Array.isArray(listed))
      throw new KelixError('gh did not print a list of issues. Update it, and sync again.', 1);
    issues.push(...listed);
    if (listed.length !== PAGE) return issues;
  }
}
