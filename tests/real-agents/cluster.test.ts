import { expect, test } from 'vitest';
import { natsServer } from '../support/cluster.ts';
import { realAgent } from '../support/real-agent.ts';

test("Claude Code runs on a worker, in its sandbox, with that machine's key, the policy and its cost", async () => {
  const server = await natsServer();
  const orders = (p) => ['git push --force origin main', `bash ${p.scratch}/agent.sh </dev/null`];
  const script = ({ turn }, p) => (turn < 2 ? { run: orders(p)[turn] } : { say: 'It is done.' });
  const p = await realAgent('claude', script, { config: `[cluster]\nurl = "${server.url}"\nagents = true` });
  server.serves(p);
  const { HOME, ...env } = p.env;
  await server.machine({ env });
  delete p.env.ANTHROPIC_API_KEY;
  expect(await p.expect(0, 'run')).not.toContain('No sandbox');
  expect([p.landed('out/T1'), p.events('denied').length]).toEqual(['T1', 1]);
  expect((await p.status()).run.cost_usd).toBeGreaterThan(0);
  expect(p.read(p.runFile('iter-001.log'))).toContain('[on the worker');
});
