import { expect, test } from 'vitest';
import { numbered, project } from '../support/project.ts';

// `turn` answers a prompt, with `ask` and `update` to hand.
const speaking = (turn, before = '') => `import { execSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const update = (update) => send({ method: 'session/update', params: { sessionId: 's', update } });
const waiting = new Map();
const ask = (toolCall, kinds = ['allow_always', 'allow_once', 'reject_always', 'reject_once']) => new Promise((answer) => {
  waiting.set(toolCall.toolCallId, answer);
  const options = kinds.map((kind) => ({ kind, optionId: kind, name: kind }));
  send({ id: toolCall.toolCallId, method: 'session/request_permission', params: { sessionId: 's', options, toolCall } });
});
let cancel;
const cancelled = new Promise((resolve) => { cancel = resolve; });
setInterval(() => {}, 1000);
createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) return waiting.get(id)(result.outcome.optionId ?? result.outcome.outcome);
  if (method === 'session/cancel') return cancel();
  ${before}
  if (method !== 'session/prompt') return send({ id, result: { protocolVersion: 1, sessionId: 's' } });
  ${turn}
});`;
const acp = (turn, { before = '', ...options } = {}) =>
  project({
    ...options,
    agentConfig: 'adapter = "acp"\ncommand = "node acp.mjs"',
    files: { 'acp.mjs': speaking(turn, before) },
  });

test('the policy answers each request, never with "always", and the words and the cost are kept', async () => {
  const p =
    acp(`update({ sessionUpdate: 'tool_call', toolCallId: 'a', title: 'Publish', kind: 'execute', rawInput: { command: 'npm publish' } });
  const answers = [
    await ask({ toolCallId: 'a' }),
    await ask({ toolCallId: 'b', kind: 'execute', rawInput: { command: 'ls' } }),
    await ask({ toolCallId: 'c', kind: 'execute', rawInput: { command: 'ls' } }, ['allow_always']),
    await ask({ toolCallId: 'd', kind: 'read', locations: [{ path: process.env.HOME + '/.ssh/id_ed25519' }] }),
    await ask({ toolCallId: 'e', title: 'a\\u2028b', rawInput: { command: 'npm', args: ['publish'] } }),
  ];
  writeFileSync('answers', answers.join());
  execSync('bash $SPY/../agent.sh </dev/null');
  for (const text of ['All ', 'done.']) update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
  update({ sessionUpdate: 'usage_update', used: 1, size: 2, cost: { amount: 0.25, currency: 'USD' } });
  send({ id, result: { stopReason: 'end_turn' } });`);
  expect(await p.expect(0, 'run')).toMatch(/Denied `npm publish`.*Cost \$0.25/s);
  expect([p.landed('answers'), p.events('iteration_ended')[0].closing]).toEqual([
    'reject_once,allow_once,cancelled,reject_once,reject_once',
    'All done.',
  ]);
});

test('a command that is given only as a title is judged, and one that is not given at all is denied', async () => {
  const p = acp(`const answers = [
    await ask({ toolCallId: 'a', kind: 'execute', title: 'npm publish' }),
    await ask({ toolCallId: 'b', kind: 'execute', title: 'ls' }),
    await ask({ toolCallId: 'c', kind: 'think', title: 'npm publish' }),
    await ask({ toolCallId: 'd', kind: 'execute' }),
  ];
  writeFileSync('answers', answers.join());
  execSync('bash $SPY/../agent.sh </dev/null');
  send({ id, result: { stopReason: 'end_turn' } });`);
  await p.expect(0, 'run');
  expect(p.landed('answers')).toBe('reject_once,allow_once,allow_once,reject_once');
});

test('a stop cancels the turn before it ends the agent', async () => {
  const p = acp(`writeFileSync(process.env.SPY + '/at-turn', '');
  await cancelled;
  writeFileSync(process.env.SPY + '/cancelled', await ask({ toolCallId: 'a', rawInput: { command: 'ls' } }));
  send({ id, result: { stopReason: 'cancelled' } });`);
  const run = p.start(['run']);
  await p.reached('turn');
  await p.expect(0, 'stop', '--now');
  await run.ended;
  expect([p.read(`${p.spy}/cancelled`), p.events('iteration_ended')[0].outcome]).toEqual(['cancelled', 'interrupted']);
});

test('a missing login, and a command that does not speak ACP, end the run and blame no task', async () => {
  const p = acp(`send({ id, error: { code: -32000, message: 'Sign in first' } });`);
  expect(await p.expect(1, 'run')).toContain('could not authenticate: Sign in first');
  p.commit({ 'acp.mjs': "console.log('Hello');\n" });
  expect(await p.expect(1, 'run')).toContain('start it in ACP mode?');
  expect(await p.statuses()).toEqual({ T1: 'ready' });
});

test('a model that the agent does not offer blocks only the task that names it', async () => {
  const p = acp(`execSync('bash $SPY/../agent.sh </dev/null'); send({ id, result: { stopReason: 'end_turn' } });`);
  p.commit({ '.kelix/backlog.md': '- [ ] T1: one | model: other\n- [ ] T2: two\n' });
  expect(await p.expect(1, 'run')).toContain('no choice of model');
  expect(await p.statuses()).toEqual({ T1: 'blocked', T2: 'done' });
});

const solves = (answer = {}) =>
  `execSync('bash $SPY/../agent.sh </dev/null'); send({ id, result: ${JSON.stringify({ stopReason: 'end_turn', ...answer })} });`;

test.each([
  ['crashes', "throw new Error('EROFS: read-only file system');", 'cannot work'],
  [
    'refuses a session',
    "if (method === 'session/new') return send({ id, error: { code: -32603, message: 'Broken' } });",
    'Broken',
  ],
  ['speaks another version', 'return send({ id, result: { protocolVersion: 2 } });', 'version 2 of ACP'],
  ['hangs', 'return;', 'never began its turn'],
])('an agent that %s before it has seen the task ends the run, and blames no task', async (how, before, said) => {
  const timeout = how === 'hangs' ? '[agent]\ntimeout_seconds = 1\n' : '';
  const p = acp(solves(), { before, config: `${timeout}[loop]\nmax_attempts = 1` });
  expect(await p.expect(1, 'run')).toContain(said);
  expect(await p.status()).toMatchObject({ run: { status: 'error' }, tasks: [{ status: 'ready' }] });
});

test('a crash in the turn is a failure like any other', async () => {
  const p = acp('process.exit(1);', { config: '[loop]\ncircuit_breaker_threshold = 1' });
  await p.expect(1, 'run');
  expect((await p.status()).run.status).toBe('circuit_breaker');
});

test.each([
  [{ models: { availableModels: [], currentModelId: 'small' } }, 'session/set_model'],
  [{ configOptions: [{ id: 'llm', category: 'model' }] }, 'session/set_config_option'],
])('the model is chosen where the agent offers %j', async (offer, method) => {
  const before = `if (method === 'session/new') return send({ id, result: { sessionId: 's', ...${JSON.stringify(offer)} } });
  if (method.includes('/set_')) writeFileSync('chosen', method + ' ' + (params.modelId ?? params.value));`;
  const p = acp(solves(), { before });
  await p.expect(0, 'run', '--model', 'big');
  expect(p.landed('chosen')).toBe(`${method} big`);
});

test.each([
  ['inside', { inputTokens: 900, cachedReadTokens: 400, outputTokens: 100, totalTokens: 1000 }],
  ['beside', { inputTokens: 500, cachedReadTokens: 400, outputTokens: 60, thoughtTokens: 40, totalTokens: 1000 }],
])('a cap counts the tokens of an answer, with the cache %s the input', async (_, usage) => {
  const p = acp(solves({ usage }), { backlog: numbered(2) });
  await p.expect(0, 'run', '--max-tokens', '1k');
  expect((await p.status()).run).toMatchObject({
    status: 'budget',
    tokens: { input: 500, cache_read: 400, output: 100 },
  });
});

test.each([
  ['cost', { inputTokens: 5, outputTokens: 5, totalTokens: 10 }],
  ['tokens', { inputTokens: 0, outputTokens: 0, totalTokens: 0 }],
])('a cap on %s that the agent turns out not to report ends the run, and its work stays', async (what, usage) => {
  const p = acp(solves({ usage }), { backlog: numbered(2) });
  expect(await p.expect(0, 'run', `--max-${what}`, '500')).toContain(`does not report its ${what}`);
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'ready' });
});

test('a call that breaks off before it reports is named, and the run goes on', async () => {
  const usage = { inputTokens: 5, outputTokens: 5, totalTokens: 10 };
  const p = acp(`if (process.env.KELIX_ITERATION === '1') process.exit(1); ${solves({ usage })}`);
  expect(await p.expect(0, 'run', '--max-tokens', '500')).toContain('does not count that call');
});
