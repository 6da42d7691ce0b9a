import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { asks, loseDisk, WRITES, withAuto } from '../support/auto.ts';

const user = (displayName, more = {}) => ({ displayName, guest: false, app: false, isMe: false, ...more });
const [ME, MATE, GUEST] = [user('me', { isMe: true }), user('mate'), user('guest', { guest: true })];
const page = (nodes) => ({ nodes, pageInfo: { hasNextPage: false } });
const at = (second) => new Date(second * 1000).toISOString();
const entry = (second, more) => ({
  id: `h${second}`,
  createdAt: at(second),
  updatedAt: at(second),
  addedLabels: null,
  toTitle: null,
  updatedDescription: null,
  ...more,
});
const LABELLED = entry(2, { actor: MATE, addedLabels: [{ name: 'Kelix' }] });

async function linear(given) {
  const issues = given.map((one, n) => ({
    id: `id${n}`,
    identifier: `ENG-${n + 1}`,
    title: 'Greet',
    priority: 0,
    createdAt: at(1),
    comments: [],
    history: [],
    ...one,
  }));
  const withId = (id) => issues.find((one) => one.id === id);
  const say = (issue, body, by, id = `c${issue.comments.length}`) =>
    issue.comments.push({ id, url: '', body, user: by, externalUser: null, createdAt: at(issue.comments.length + 9) });
  const answers = {
    Issues: ({ filter }) => ({ page: page(filter.id ? [withId(filter.id.eq)] : issues.toReversed()) }),
    Comments: ({ filter }) => ({ page: page(withId(filter.issue.id.eq).comments.toReversed()) }),
    History: ({ id }) => ({
      issue: {
        externalUserCreator: null,
        integrationSourceType: null,
        ...withId(id),
        history: page(withId(id).history),
      },
    }),
    Comment: ({ input }) => ({ commentCreate: { success: say(withId(input.issueId), input.body, ME, input.id) > 0 } }),
    Edit: ({ id, input }) =>
      Object.assign(
        issues.flatMap(({ comments }) => comments).find((one) => one.id === id),
        input,
      ),
  };
  const server = createServer(async (request, response) => {
    const { query, variables } = await json(request);
    response.end(JSON.stringify({ data: answers[/\w+ (\w+)/.exec(query)[1]](variables) }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    issues,
    say,
    env: { LINEAR_API_KEY: 'made-up-linear-key', LINEAR_API_URL: `http://127.0.0.1:${server.address().port}` },
  };
}

test("Linear's issues count by their members' word, and get their pull requests on the forge", {
  tags: 'long',
}, async () => {
  const { issues, say, env } = await linear([
    { creator: MATE },
    { creator: GUEST },
    { creator: GUEST, history: [LABELLED, entry(3, { actor: GUEST, updatedDescription: true })] },
    { creator: GUEST, history: [LABELLED] },
  ]);
  const agent = `if [ $N = 1 ]; then ${asks('Which language?')}; else ${WRITES}; fi`;
  const p = await withAuto({ env, agent, config: '[auto]\nteam = "ENG"' });
  await p.pass();
  say(issues[0], 'Klingon', GUEST);
  loseDisk(p);
  await p.pass();
  say(issues[0], 'French', MATE);
  await p.pass();
  expect([p.calls(), p.prompt(3).match(/Klingon|French/g)]).toEqual([['ENG-1', 'ENG-4', 'ENG-1'], ['French']]);
  expect(p.hub.pulls().map(({ body }) => /Closes (.*)/.exec(body)[1])).toEqual(['ENG-4', 'ENG-1']);
  expect(issues.map(({ comments }) => comments.filter((one) => one.user === ME).length)).toEqual([2, 0, 2, 1]);
  expect(issues[0].comments[0].body).toContain('pull/2');
});
