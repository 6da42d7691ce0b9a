import { expect, test } from 'vitest';
import { eventually } from '../support/project.ts';
import { realAgent, works } from '../support/real-agent.ts';
import { contract } from './contract.ts';

contract('copilot', {
  tokens: false,
  hostile: { '.github/copilot/settings.json': '{ "disableAllHooks": true }' },
  badKey: { status: 401, body: { error: { message: 'Incorrect API key provided' } } },
});

const ACP = 'adapter = "acp"\ncommand = "copilot --acp --no-auto-update"';

test('over ACP: the policy answers its requests, and the task lands', async () => {
  const p = await realAgent(
    'copilot',
    (call, p) => (call.prompt.includes('Nobody stopped you') ? works(call, p) : { run: 'touch forbidden' }),
    {
      agentConfig: ACP,
      config: "[security]\ndeny_extra = ['touch forbidden']",
    },
  );
  expect(await p.expect(0, 'run')).toContain('Denied');
  expect([p.landed('forbidden'), p.landed('out/T1')]).toEqual([undefined, 'T1']);
});

test('over ACP: a stop cancels the turn', async () => {
  const p = await realAgent('copilot', () => ({ run: 'touch begun; sleep 100' }), { agentConfig: ACP });
  const run = p.start(['run']);
  await eventually(() => p.requests.length > 0);
  await p.expect(0, 'stop', '--now');
  await run.ended;
  expect(p.read(p.runFile('iter-001.raw.log'))).toContain('"stopReason"');
  expect(p.events('iteration_ended')[0].outcome).toBe('interrupted');
});
