import { expect, test } from 'vitest';
import { numbered } from '../support/project.ts';
import { realAgent, works } from '../support/real-agent.ts';
import { anthropicError, contract } from './contract.ts';

const subscription = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'made-up-subscription-token' };
const rejected = (resets) => ({
  'anthropic-ratelimit-unified-status': 'rejected',
  'anthropic-ratelimit-unified-reset': String(resets),
});

contract('claude', {
  cost: true,
  badKey: anthropicError(401, 'authentication_error', 'invalid x-api-key'),
  limit: (resets) => anthropicError(429, 'rate_limit_error', 'limit', rejected(resets)),
  limitEnv: subscription,
});

test('paid overage counts as a limit, unless the owner opts in', async () => {
  const headers = {
    ...rejected(Math.floor(Date.now() / 1000) + 3600),
    'anthropic-ratelimit-unified-overage-status': 'allowed',
  };
  const script = (call, p) => ({ ...works(call, p), headers });
  const careful = await realAgent('claude', script, {
    env: subscription,
    agent: 'sleep 5; solve',
    config: '[agent]\nmax_wait = "1m"',
  });
  expect(await careful.expect(1, 'run')).toContain('overage');
  await (await realAgent('claude', script, { env: subscription, config: '[agent]\nallow_overage = true' })).expect(
    0,
    'run',
  );
});

test('the spending cap ends the run, and CLAUDE.md reaches the model', async () => {
  const p = await realAgent('claude', works, {
    backlog: numbered(20),
    files: { 'CLAUDE.md': 'Indent with three spaces.' },
  });
  await p.kelix('run', '--max-cost', '0.3');
  const { run } = await p.status();
  expect([run.status, run.cost_usd >= 0.3, run.iterations < 20]).toEqual(['budget', true, true]);
  expect(JSON.stringify(p.requests[0].body)).toContain('three spaces');
});

test('doctor calls no model unless it is live', async () => {
  const p = await realAgent('claude', ({ turn }) => (turn ? { say: 'ok' } : { run: 'echo ok >kelix-doctor.txt' }));
  expect(await p.expect(0, 'doctor')).toMatch(/claude 2\.1[\s\S]*bills the API key in ANTHROPIC_API_KEY/);
  expect(p.requests).toEqual([]);
  expect(await p.expect(0, 'doctor', '--live')).toContain('can edit files');
});
