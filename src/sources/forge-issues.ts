import type { Comment, Forge, ForgeIssue, Issues } from '../forge/forge.ts';
import { ghApi } from '../forge/gh.ts';
import { gitHubIssues } from '../forge/github.ts';
import { withMark } from '../forge/marks.ts';
import type { Issue, IssueComment, LabelledIssue, Tracker } from './tracker.ts';

const issueOf = (name: Forge['name'], { number, url, title, body }: ForgeIssue): Issue => ({
  id: `${name === 'github' ? 'gh' : name}-${number}`,
  reference: url,
  title,
  body,
});

/** `issuesIn` gives those of another repository, which an earlier sync may have named. */
function trackerOf(name: Forge['name'], label: string, issuesIn: (path?: string) => Issues): Tracker {
  return {
    name,
    issues: async () => (await issuesIn().withLabel(label)).map((issue) => issueOf(name, issue)),
    async comment(reference, text, key) {
      const [, path, number] = /(?:([^/]+\/[^/]+)\/issues\/)?(\d+)$/.exec(reference) ?? [];
      const issues = issuesIn(path);
      // Another clone, or a sync that was cut off, may have posted it.
      if ((await issues.comments(Number(number))).some(({ body }) => body.includes(key))) return;
      await issues.post(Number(number), `${text}\n\n<!-- kelix ${key} -->\n`);
    },
  };
}

/** Without `repo`, gh chooses the repository. */
export function github(root: string, { label, repo = '{owner}/{repo}' }: { label: string; repo?: string }): Tracker {
  const [name, owner, host] = repo.split('/').reverse();
  const api = ghApi(root, host);
  return trackerOf('github', label, (path = `${owner}/${name}`) => gitHubIssues(api, path));
}

export const trackerOn = (forge: Forge, label: string): Tracker => trackerOf(forge.name, label, () => forge.issues);

/** GraphQL and REST spell a bot's name differently. */
export const isSameAccount = (one: string, other: string): boolean => [other, `${other}[bot]`].includes(one);

export const editOn =
  ({ issues }: Forge): LabelledIssue['edit'] =>
  (id, text, mark) =>
    issues.edit(id, withMark(text, mark)).then(() => withMark(text, mark));

export async function labelledOn(forge: Forge, label: string, user: string): Promise<LabelledIssue[]> {
  const { issues } = forge;
  const commentOf = (comment: Comment): IssueComment => ({
    ...comment,
    isOwnAccount: isSameAccount(comment.author, user),
    byWriter: () => forge.mayWrite(comment.author),
  });
  return (await issues.withLabel(label)).map((issue) => ({
    ...issueOf(forge.name, issue),
    url: issue.url,
    name: `#${issue.number}`,
    isWanted: () => issues.hasLabel(issue.number, label),
    async labelling() {
      const labelled = await issues.labelling(issue.number, label);
      return (
        labelled && {
          ...labelled,
          byWriter: await forge.mayWrite(labelled.by),
          isWritersText: (await forge.mayWrite(issue.author)) === true,
          isUnchanged: async () => !labelled.isRetitled && issues.isOlderThan(issue, labelled.at),
        }
      );
    },
    comments: async () => (await issues.comments(issue.number)).map(commentOf),
    post: async (text, mark) => commentOf(await issues.post(issue.number, withMark(text, mark))),
    edit: editOn(forge),
  }));
}
