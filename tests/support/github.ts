import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { schema as published } from '@octokit/graphql-schema';
import { buildClientSchema, graphql } from 'graphql';
import { expect, onTestFinished } from 'vitest';
import { hold, routes } from './github-schema.ts';
import { installed } from './project.ts';
import { withRemote } from './remote.ts';

export const TOKEN = 'made-up-forge-token';
const WEB = 'https://github.com/owner/name';
const ACCESS = { owner: 'admin', mate: 'write', stranger: 'read' };
const REPOSITORY = { id: 1, full_name: 'owner/name', default_branch: 'main' };
const GRAPH = buildClientSchema(published.json);

const refuse = (status, message) => Object.assign(new Error(message), { status });
const said = ({ id, by, body }) => ({ id, html_url: `${WEB}#${id}`, body, user: { login: by } });

/** What is on the forge, and what its people do there. Each thing that happens takes a second of its clock. */
function createHub({ p, origin, there }) {
  let [ids, clock] = [100, Date.now() - 3_600_000];
  const hub = {
    items: [],
    statuses: [],
    runs: [],
    workflows: [],
    requests: [],
    repository: { ...REPOSITORY, permissions: { admin: true, push: true, pull: true } },
    /** Gets each request's method and path first. It may give `[status, body, headers]`, or "hang up" for afterwards. */
    mishap: (_) => undefined,
    stamp() {
      [ids, clock] = [ids + 1, clock + 1000];
      return { id: ids, at: new Date(clock).toISOString() };
    },
    add(item) {
      const lists = { labels: [], events: [], comments: [], reviews: [], threads: [] };
      hub.items.push({ ...hub.stamp(), number: hub.items.length + 1, state: 'open', ...lists, ...item });
      return hub.items.at(-1);
    },
    file: (title, body = '', by = 'mate', labeller = 'mate') => hub.label(hub.add({ title, body, by }), labeller),
    label(issue, by = 'mate') {
      issue.labels = ['kelix'];
      issue.events.push({ ...hub.stamp(), event: 'labeled', by, label: { name: 'kelix' } });
      return issue;
    },
    edit: (issue, body) => Object.assign(issue, { body, lastEditedAt: hub.stamp().at }),
    say: (item, body, by = 'mate') => item.comments[item.comments.push({ ...hub.stamp(), by, body }) - 1],
    review: (pull, state, body = '', by = 'mate') => pull.reviews.push({ ...hub.stamp(), by, body, state }),
    thread: (pull, path, body, by = 'mate', isResolved = false) =>
      pull.threads.push({ path, isResolved, comments: [{ ...hub.stamp(), by, body }] }),
    close: (item, more = {}) => Object.assign(item, { state: 'closed', closedAt: hub.stamp().at, ...more }),
    pulls: () => hub.items.filter(({ head }) => head),
    at: (branch) => there('for-each-ref', '--format=%(objectname)', `refs/heads/${branch}`),
    /** A result of CI for what a branch is at now. */
    ci: (branch, state, description = '', context = 'ci') =>
      hub.statuses.unshift({ sha: hub.at(branch), id: hub.stamp().id, state, description, context }),
    /** A colleague's commit. */
    push(branch, files) {
      const clone = `${p.scratch}/clone-${hub.stamp().id}`;
      p.git('clone', '-q', '-b', branch, origin, clone);
      for (const [path, content] of Object.entries(files)) p.write(`${clone}/${path}`, content);
      const as = ['-C', clone, '-c', 'user.name=Mate', '-c', 'user.email=mate@example.invalid'];
      for (const args of [
        ['add', '-A'],
        ['commit', '-qm', 'by a colleague'],
        ['push', '-q'],
      ])
        p.git(...as, ...args);
    },
    squash(pull, message = pull.title) {
      const as = ['-c', 'user.name=Forge', '-c', 'user.email=forge@example.invalid'];
      const tree = there('merge-tree', '--write-tree', pull.base, pull.head);
      const mergedAs = there(...as, 'commit-tree', '-p', pull.base, '-m', message, tree);
      there('update-ref', `refs/heads/${pull.base}`, mergedAs);
      const closed = hub.items[/^Closes #(\d+)/m.exec(pull.body)?.[1] - 1];
      if (closed) hub.close(closed);
      return hub.close(pull, { mergedAs, sha: hub.at(pull.head) });
    },
  };
  return hub;
}

function restOf(hub) {
  const item = (number) => hub.items[number - 1] ?? expect.unreachable(`no issue ${number}`);
  const common = (one) => ({
    ...said(one),
    number: one.number,
    state: one.state,
    title: one.title,
    created_at: one.at,
  });
  const issue = (one) => ({
    ...common(one),
    html_url: `${WEB}/issues/${one.number}`,
    labels: one.labels.map((name) => ({ name })),
    pull_request: one.head && {},
  });
  const pull = (one) => ({
    ...common(one),
    html_url: `${WEB}/pull/${one.number}`,
    draft: one.draft,
    closed_at: one.closedAt,
    merged_at: one.mergedAs && one.closedAt,
    merge_commit_sha: one.mergedAs,
    head: { ref: one.head, sha: one.sha ?? hub.at(one.head), repo: { id: 1 } },
    base: { ref: one.base },
  });
  const comments = () => hub.items.flatMap((one) => one.comments);
  const isIn = (state) => (one) => state === 'all' || one.state === state;
  const newest = (sha) =>
    hub.statuses.filter(
      (one, at, all) =>
        one.sha === sha && all.findIndex((other) => other.sha === sha && other.context === one.context) === at,
    );
  return {
    GET: () => hub.repository,
    'GET /collaborators/{username}/permission'([user]) {
      if (!ACCESS[user]) throw refuse(404, `${user} is not a user`);
      return { permission: ACCESS[user] };
    },
    'GET /issues': (_, { labels, state }) =>
      hub.items
        .filter((one) => isIn(state)(one) && one.labels.includes(labels))
        .map(issue)
        .reverse(),
    'GET /issues/{issue_number}': ([number]) => issue(item(number)),
    'GET /issues/{issue_number}/events': ([number]) =>
      item(number).events.map(({ at, by, ...event }) => ({ ...event, created_at: at, actor: { login: by } })),
    'GET /issues/{issue_number}/comments': ([number]) => item(number).comments.map(said),
    'POST /issues/{issue_number}/comments': ([number], { body }) => said(hub.say(item(number), body, 'owner')),
    'PATCH /issues/comments/{comment_id}': ([id], body) =>
      said(
        Object.assign(
          comments().find((one) => one.id === +id),
          body,
        ),
      ),
    'GET /pulls': (_, { state, head }) =>
      hub
        .pulls()
        .filter((one) => isIn(state)(one) && (!head || head === `owner:${one.head}`))
        .map(pull)
        .reverse(),
    'POST /pulls'(_, body) {
      const head = body.head.replace('owner:', '');
      if (hub.pulls().some((one) => one.head === head && one.state === 'open')) throw refuse(422, 'It exists already');
      return pull(hub.add({ ...body, head, by: 'owner' }));
    },
    'GET /pulls/{pull_number}': ([number]) => ({
      ...pull(item(number)),
      mergeable_state: item(number).mergeable ?? 'clean',
    }),
    'PATCH /pulls/{pull_number}': ([number], body) => pull(Object.assign(item(number), body)),
    'PUT /pulls/{pull_number}/merge'([number], { sha, commit_title, commit_message }) {
      if (sha !== hub.at(item(number).head)) throw refuse(409, 'Head branch was modified');
      return { merged: true, sha: hub.squash(item(number), `${commit_title}\n\n${commit_message}`).mergedAs };
    },
    'GET /pulls/{pull_number}/reviews': ([number]) =>
      item(number).reviews.map((one) => ({ ...said(one), state: one.state })),
    'POST /pulls/{pull_number}/comments/{comment_id}/replies': ([number, id], { body }) =>
      said(
        hub.say(
          item(number).threads.find((one) => one.comments[0].id === +id),
          body,
          'owner',
        ),
      ),
    'GET /commits/{ref}/status': ([ref]) => ({ statuses: newest(ref).map(({ sha, ...status }) => status) }),
    'GET /commits/{ref}/check-runs': ([ref]) => ({
      check_runs: hub.runs.filter((run) => run.head_sha === ref).map(({ log, ...run }) => run),
    }),
    'GET /actions/runs': (_, { head_sha }) => ({
      workflow_runs: hub.workflows.filter((run) => run.head_sha === head_sha),
    }),
    'GET /actions/jobs/{job_id}/logs': ([id]) => hub.runs.find((run) => run.id === +id).log,
  };
}

function graphRootOf(hub) {
  const comment = ({ id, by, body }) => ({
    fullDatabaseId: String(id),
    url: `${WEB}#${id}`,
    body,
    state: 'SUBMITTED',
    author: { __typename: by.endsWith('[bot]') ? 'Bot' : 'User', login: by.replace('[bot]', '') },
  });
  const threadsOf = ({ threads }, { first, after }) => ({
    pageInfo: { hasNextPage: +after + first < threads.length, endCursor: String(+after + first) },
    nodes: threads
      .slice(+after, +after + first)
      .map((one) => ({ ...one, line: 1, comments: { nodes: one.comments.map(comment) } })),
  });
  const issueOrPullRequest = ({ number }) => {
    const one = hub.items[number - 1];
    return { ...one, __typename: one.head ? 'PullRequest' : 'Issue', reviewThreads: (args) => threadsOf(one, args) };
  };
  return { viewer: { login: 'owner' }, repository: { issueOrPullRequest } };
}

/** Gives `[status, body]`. A request or an answer that GitHub's schemas do not allow fails the test. */
async function answer(hub, method, url, body) {
  if (url.pathname === '/graphql') {
    const result = await graphql({
      schema: GRAPH,
      source: body.query,
      variableValues: body.variables,
      rootValue: graphRootOf(hub),
    });
    expect(result.errors).toBeUndefined();
    return [200, result];
  }
  const asked = `${method} ${decodeURIComponent(url.pathname).replace('/repos/owner/name', '')}`.trim();
  const patternOf = ({ route }) => new RegExp(`^${route.replace(/{\w+}/g, '([^/]+)')}$`);
  const route = routes.find((one) => patternOf(one).test(asked)) ?? expect.unreachable(`no route for ${asked}`);
  const query = Object.fromEntries(url.searchParams);
  expect(route.query).toEqual(expect.arrayContaining(Object.keys(query)));
  if (body && Object.keys(body).length === 0) throw refuse(422, 'Invalid request');
  const result = restOf(hub)[route.route](
    patternOf(route).exec(asked).slice(1),
    body ? hold(route.request, body) : query,
  );
  if (!route.answer) return [200, result];
  const { page = 1, per_page: size = 30 } = query;
  const paged = Array.isArray(result) ? result.slice((page - 1) * size, page * size) : result;
  return [route.status, hold(route.answer, paged, true)];
}

/** A project on GitHub: the real gh, which is led to a socket of the test's, and a bare repository for git. */
export async function onGitHub({ gh = installed('gh'), ...options } = {}) {
  const remote = withRemote({ ...options, env: { GH_TOKEN: TOKEN, GH_TELEMETRY: 'false', ...options.env } });
  const { p, origin } = remote;
  const [hub, faults] = [createHub(remote), []];
  const server = createServer(async (request, response) => {
    const [url, sent] = [new URL(request.url, WEB), await text(request)];
    hub.requests.push(`${request.method} ${url.pathname}`);
    const isKnown = request.headers.authorization === `token ${TOKEN}`;
    const mishap = isKnown ? hub.mishap(hub.requests.at(-1)) : [401, { message: 'Bad credentials' }];
    const [status, body, headers] = Array.isArray(mishap)
      ? mishap
      : await answer(hub, request.method, url, sent && JSON.parse(sent)).catch((error) => {
          if (!error.status) faults.push(error);
          return [error.status ?? 500, { message: error.message }];
        });
    if (mishap === 'hang up') return response.destroy();
    const isText = typeof body === 'string';
    response.writeHead(status, { 'content-type': isText ? 'text/plain' : 'application/json', ...headers });
    response.end(isText ? body : JSON.stringify(body));
  });
  await once(server.listen(`${p.scratch}/socket`), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    expect(faults).toEqual([]);
  });
  p.write(`${p.home}/.config/gh/config.yml`, `version: 1\nhttp_unix_socket: ${p.scratch}/socket\n`);
  p.install('gh', `exec ${gh} "$@"`);
  p.git('remote', 'set-url', 'origin', 'git@github.com:owner/name.git');
  p.git('config', `url.${origin}.insteadOf`, 'git@github.com:owner/name.git');
  return Object.assign(p, { ...remote, hub, pass: (...flags) => p.expect(0, 'auto', '--once', ...flags) });
}
