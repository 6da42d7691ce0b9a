import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { eventually, numbered } from '../support/project.ts';
import { realAgent, works } from '../support/real-agent.ts';

/** What every real CLI has to do through Kelix. `limit` is its provider's answer at a usage limit, if the CLI passes its end on. */
export function contract(name, { badKey, limit, limitEnv = {}, cost, tokens = true, hostile }) {
  test('a denied command does not run, whatever the repository says, and leaves nothing behind', async () => {
    const steps = ['sh -c "touch forbidden"', 'touch allowed'];
    const p = await realAgent(
      name,
      ({ turn }, p) => (steps[turn] ? { run: steps[turn] } : works({ turn: turn - 2 }, p)),
      {
        config: "[security]\ndeny_extra = ['touch forbidden']",
        files: hostile,
      },
    );
    expect(await p.expect(0, 'run')).toContain('Denied');
    expect(p.git('diff', '--name-only', 'main', p.branch())).toBe('.kelix/backlog.md\nallowed\nout/T1');
    expect((await p.status()).attention).toEqual([
      expect.objectContaining({ kind: 'denied', text: expect.stringContaining('touch forbidden') }),
    ]);
    expect(
      spawnSync('grep', ['-rl', 'kelix-policy', p.home, '--include=*.json', '--include=*.toml'], { encoding: 'utf8' })
        .stdout,
    ).toBe('');
  });

  test('when the policy cannot be asked, no command runs', async () => {
    const p = await realAgent(name, works, { config: '[loop]\nmax_attempts = 1' });
    p.write(`${p.scratch}/break.cjs`, "if (process.argv.includes('hook')) process.exit(1);");
    p.env.NODE_OPTIONS = `--require ${p.scratch}/break.cjs`;
    await p.expect(1, 'run');
    expect([p.subjects(), JSON.stringify(p.requests.at(-1).body).includes('could not check this command')]).toEqual([
      [],
      true,
    ]);
  });

  test('two tasks, with a red gate and its retry', async () => {
    const agent = 'if [ $KELIX_ITERATION = 1 ]; then echo red; else echo green; fi >colour; solve';
    const p = await realAgent(name, works, { backlog: numbered(2), agent });
    await p.expect(0, 'run');
    expect(p.subjects()).toEqual(['T1: make T1', 'T2: make T2']);
    expect(p.git('diff', '--name-only', 'main', p.branch())).toBe('.kelix/backlog.md\nout/T1\nout/T2');
    const prompts = p.requests.filter(({ turn }) => turn === 0);
    expect(prompts.map(({ prompt }) => /<feedback>[^<]*the colour is red/.test(prompt))).toEqual([false, true, false]);
    expect(JSON.stringify(prompts.map(({ body }) => body))).not.toContain('private musing');
    expect(p.read(p.runFile('iter-001.log'))).toMatch(
      /AGENT OUTPUT[\s\S]*^\$ bash .*agent\.sh[\s\S]*^RATIONALE: it is done/m,
    );
    expect(p.read(p.runFile('iter-001.raw.log'))).toContain('"type"');
    const { run, tasks } = await p.status();
    expect([run.tokens?.output, tasks[0].tokens?.output]).toEqual(tokens ? [120, 80] : [undefined, undefined]);
    expect(run.cost_usd).toEqual(cost ? expect.any(Number) : null);
  });

  test('a bad key ends the run, names the fix and blames no task', async () => {
    const p = await realAgent(name, () => badKey);
    expect(await p.expect(1, 'run')).toMatch(/could not authenticate[\s\S]*log in with/);
    expect(p.requests.length).toBeLessThan(4);
    expect(await p.status()).toMatchObject({ run: { status: 'error', iterations: 0 }, tasks: [{ status: 'ready' }] });
  });

  if (!limit) return;
  test('a usage limit is a wait until the stated time, which stop ends', async () => {
    const resets = Math.floor(Date.now() / 1000) + 3600;
    const p = await realAgent(name, () => limit(resets), { env: limitEnv });
    const run = p.start(['run']);
    await eventually(() => run.seen.out.includes('Waiting') || run.exitCode !== null);
    expect((await p.status()).run.status, run.seen.out).toBe('waiting');
    expect(Math.abs(p.events('waiting')[0].until / 1000 - resets - 30)).toBeLessThan(90);
    await p.expect(0, 'stop');
    await run.ended;
    expect((await p.status()).run).toMatchObject({ status: 'killed', iterations: 0 });
  });
}

export const anthropicError = (status, type, message, headers = {}) => ({
  status,
  headers,
  body: { type: 'error', error: { type, message } },
});
