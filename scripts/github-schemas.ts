import { readFileSync, writeFileSync } from 'node:fs';

// Cuts what the tests' GitHub answers out of GitHub's own description of its API, which has over 10 MB.
// Give it generated/api.github.com.json of the npm package @octokit/openapi.

const REPO = '/repos/{owner}/{repo}';
const ROUTES = {
  '': ['get'],
  '/collaborators/{username}/permission': ['get'],
  '/issues': ['get', 'post'],
  '/issues/comments/{comment_id}': ['patch'],
  '/issues/{issue_number}': ['get'],
  '/issues/{issue_number}/events': ['get'],
  '/issues/{issue_number}/comments': ['get', 'post'],
  '/pulls': ['get', 'post'],
  '/pulls/{pull_number}': ['get', 'patch'],
  '/pulls/{pull_number}/merge': ['put'],
  '/pulls/{pull_number}/reviews': ['get'],
  '/pulls/{pull_number}/comments/{comment_id}/replies': ['post'],
  '/commits/{ref}/status': ['get'],
  '/commits/{ref}/check-runs': ['get'],
  '/actions/runs': ['get'],
  '/actions/jobs/{job_id}/logs': ['get'],
};
const KEPT = ['type', 'enum', 'nullable', 'required'];

// biome-ignore lint/suspicious/noExplicitAny: it is walked as plain JSON
type Json = any;

const api: Json = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8'));
const schemas: Record<string, Json> = {};
const target = (one: Json): Json =>
  one?.$ref
    ? one.$ref
        .split('/')
        .slice(1)
        .reduce((at: Json, key: string) => at[key], api)
    : one;

function cut(schema: Json): Json {
  if (!schema) return undefined;
  const name = schema.$ref?.split('/').at(-1);
  if (name && !(name in schemas)) {
    schemas[name] = {};
    schemas[name] = cut(target(schema));
  }
  if (name) return { ref: name };
  const { properties, items, anyOf, oneOf, allOf } = schema;
  return {
    ...Object.fromEntries(KEPT.map((key) => [key, schema[key]])),
    properties: properties && Object.fromEntries(Object.entries(properties).map(([key, one]) => [key, cut(one)])),
    items: cut(items),
    anyOf: (anyOf ?? oneOf)?.map(cut),
    allOf: allOf?.map(cut),
  };
}

const jsonOf = (one: Json) => cut(target(one)?.content?.['application/json']?.schema);
const routes = Object.entries(ROUTES).flatMap(([path, methods]) =>
  methods.map((method) => {
    const { parameters = [], requestBody, responses } = api.paths[REPO + path][method];
    const status = Object.keys(responses).sort()[0] ?? '';
    const query = parameters.map(target).flatMap((one: Json) => (one.in === 'query' ? one.name : []));
    const route = `${method.toUpperCase()} ${path}`.trim();
    return { route, query, request: jsonOf(requestBody), status: Number(status), answer: jsonOf(responses[status]) };
  }),
);
const source = "GitHub's REST API description, from @octokit/openapi. Copyright GitHub, under the MIT licence";
writeFileSync('tests/fixtures/github-api.json', `${JSON.stringify({ source, routes, schemas })}\n`);
