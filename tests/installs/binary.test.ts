import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { DOUBLE, withEvidence } from '../support/evidence.ts';
import { project } from '../support/project.ts';

// The bundle is built already, and other tests are reading it.
beforeAll(() => void execFileSync('npm', ['run', '--ignore-scripts', 'build:binary']), 180_000);

test('with no node on PATH, the executable runs the demo, a sandboxed night and the policy hook', async () => {
  const p = project({ agentConfig: 'adapter = "kiro"', env: { KELIX_SANDBOX: 'required' } });
  mkdirSync(`${p.scratch}/tools`);
  for (const name of readdirSync('/usr/bin').filter((one) => !/^node/.test(one)))
    symlinkSync(`/usr/bin/${name}`, `${p.scratch}/tools/${name}`);
  const hook = String.raw`$(sed -E 's/.*"command":"(.*)","timeout_ms.*/\1/; s/\\(.)/\1/g' .kiro/agents/kelix-run.json)`;
  p.install(
    'kiro-cli',
    `for c in "sudo id" ls; do echo "{\\"tool_input\\":{\\"command\\":\\"$c\\"}}" | sh -c "${hook}"; echo $? >>codes; done; bash ${p.scratch}/agent.sh; echo "> done"`,
  );
  const env = { ...p.env, PATH: `${p.scratch}/bin:${p.scratch}/tools` };
  const kelix = (...args) => execa(resolve('dist/kelix'), args, { cwd: p.root, env, extendEnv: false });
  expect(await kelix('demo')).toMatchObject({ stdout: expect.stringContaining('completed'), stderr: '' });
  await kelix('run', '--detach');
  await kelix('watch', '--run-id', (await p.status()).run.id);
  expect([p.landed('codes'), p.events('denied').length]).toEqual(['2\n0', 1]);
});

test('the executable has the grammars for mutants', async () => {
  const p = withEvidence({ author: DOUBLE });
  await execa(resolve('dist/kelix'), ['run'], { cwd: p.root, env: p.env, extendEnv: false });
  expect((await p.status()).tasks[0].mutants).toEqual({ tried: 1, survived: [] });
});
