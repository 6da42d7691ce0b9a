import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

const PREDICT = 'echo "PREDICTED_IMPROVEMENT: fewer retries"';

test("diagnose shows the agent the checks' output, and wants findings that name a run", { tags: 'long' }, async () => {
  const p = project({ agent: 'echo red >colour; solve', config: '[loop]\nmax_attempts = 1' });
  await p.expect(2, 'diagnose');
  await p.expect(1, 'run');
  await p.expect(1, 'diagnose');
  const { id } = (await p.status()).run;
  p.setAgent(`printf '## Findings\\n${id} was red\\n' >why.md`);
  await p.expect(0, 'diagnose', '--last', '1', '--diagnosis-file', 'why.md');
  expect([p.prompt(3).includes('the colour is red'), p.read('why.md'), p.read('colour')]).toEqual([
    true,
    `## Findings\n${id} was red\n`,
    'green\n',
  ]);
});

test('a proposal that weakens anything is dropped', { tags: 'long' }, async () => {
  const p = project();
  const config = (edit) => `rewrite '${edit}' .kelix/kelix.toml; ${PREDICT}`;
  const attempts = {
    'verify.commands': config('s/sh verify.sh/true/'),
    'security.sandbox': config('$a [security]\\nsandbox = "off"'),
    'worktree.setup': config('$a [worktree]\\nsetup = ["true >verify.sh"]'),
    'verify.sh': `true >verify.sh; ${PREDICT}`,
    // One in a code block is only an example.
    PREDICTED_IMPROVEMENT: `mkdir .kelix/prompts; echo x >.kelix/prompts/iteration.md; echo '~~~'; ${PREDICT}`,
  };
  for (const [named, script] of Object.entries(attempts)) {
    p.setAgent(script);
    expect(await p.expect(1, 'propose')).toContain(named);
  }
  expect(p.git('branch', '--list', 'kelix/*')).toBe('');
});

test('a proposal cannot weaken the evidence', async () => {
  const p = project({
    config:
      '[verify]\nmutants = 8\ntest_files = "sh {files}"\n[review]\nenabled = true\ntests = true\nread = ["a", "b"]',
    agent: `rewrite 's/mutants = 8/mutants = 1/; s/sh .files./true {files}/' .kelix/kelix.toml; ${PREDICT}`,
  });
  expect(await p.expect(1, 'propose')).toMatch(
    /may not change verify.mutants.*verify.test_files|may not change verify.test_files.*verify.mutants/,
  );
  p.setAgent(`rewrite 's/= true/= false/; s/, "b"//' .kelix/kelix.toml; ${PREDICT}`);
  expect(await p.expect(1, 'propose')).toMatch(/review.enabled.*review.tests.*review.read/);
  expect(p.git('branch', '--list', 'kelix/*')).toBe('');
});

test('a proposal is a branch, and is graded by the runs around its merge', async () => {
  const p = project({ agent: `printf '[loop]\\nmax_attempts = 3\\n' >>.kelix/kelix.toml; ${PREDICT}` });
  const [, id] = /Proposal (\S+) predicts: fewer retries/.exec(await p.expect(0, 'propose'));
  expect([p.git('diff', '--name-only', 'main', `kelix/propose-${id}`), p.git('status', '--porcelain')]).toEqual([
    '.kelix/kelix.toml',
    '',
  ]);
  const row = (run_id, verified) => ({ run_id, iteration: 1, task_id: 'T1', verified, retry_count: 0, failure: '' });
  const metrics = '.kelix/memory/loop-metrics.json';
  p.write(
    metrics,
    JSON.stringify({ schema_version: 1, iterations: [row('r1', false)], fleet_summaries: [{ fleet_id: 'kept' }] }),
  );
  expect(await p.expect(0, 'propose', '--record-merge', 'abc')).toContain('inconclusive');
  const stored = JSON.parse(p.read(metrics));
  p.write(
    metrics,
    JSON.stringify({
      ...stored,
      iterations: [...stored.iterations, ...['r2', 'r3', 'r4'].map((run) => row(run, true))],
    }),
  );
  expect(await p.expect(0, 'metrics', 'grade-proposal', '--proposal-id', id, '--path', p.root)).toContain('improved');
  await p.expect(2, 'metrics', 'grade-proposal', '--proposal-id', 'other');
  expect([await p.expect(0, 'metrics'), p.read(metrics)]).toEqual([
    expect.stringContaining('3/4'),
    expect.stringContaining('kept'),
  ]);
});

test('compact offers a change, and its advice takes it', async () => {
  const p = project({ agent: 'echo "- one" >.kelix/memory/project.md' });
  p.write('.kelix/memory/project.md', '- one\n- one again\n');
  const [, command] = /Take it: +git (.*)/.exec(await p.expect(0, 'memory', 'compact'));
  expect(p.read('.kelix/memory/project.md')).toContain('again');
  p.git(...command.split(' '));
  expect(p.read('.kelix/memory/project.md')).toBe('- one\n');
});
