import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

// `turn` answers a prompt, with `ask` and `update` to hand.
const speaking = (turn) => `import { execSync } from 'node:child_process';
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
  const { id, method, result } = JSON.parse(line);
  if (!method) return waiting.get(id)(result.outcome.optionId ?? result.outcome.outcome);
  if (method === 'session/cancel') return cancel();
  if (method !== 'session/prompt') return send({ id, result: { protocolVersion: 1, sessionId: 's' } });
  ${turn}
});`;
const acp = (turn) =>
  project({ agentConfig: 'adapter = "acp"\ncommand = "node acp.mjs"', files: { 'acp.mjs': speaking(turn) } });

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
