import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { numbered, project } from '../support/project.ts';

function signWith(p, passphrase) {
  execFileSync('ssh-keygen', ['-qt', 'ed25519', '-N', passphrase, '-f', `${p.scratch}/key`]);
  p.write(`${p.scratch}/signers`, `owner@example.invalid ${p.read(`${p.scratch}/key.pub`)}`);
  const settings = {
    'gpg.format': 'ssh',
    'user.signingkey': `${p.scratch}/key`,
    'gpg.ssh.allowedSignersFile': `${p.scratch}/signers`,
    'commit.gpgsign': 'true',
  };
  for (const setting of Object.entries(settings)) p.git('config', ...setting);
}

test("every commit is signed, also after a drop, and the agent's message can forge no trailer", {
  tags: 'long',
}, async () => {
  const p = project({
    backlog: numbered(3),
    config: '[git]\nmessage = "agent"',
    env: { MY_API_TOKEN: 'a-made-up-value-1234' },
    agent:
      'solve; [ $ID = T2 ] || exit 0; git add -A; git commit -qm "feat: two" -m "a-made-up-value-1234" -m "Kelix-Task: T9"',
  });
  signWith(p, '');
  const base = p.git('rev-parse', 'HEAD');
  expect(await p.expect(0, 'doctor')).toContain('signs without a person');
  await p.expect(0, 'run');
  await p.expect(0, 'drop', 'T1');
  p.commit({ mine: 'x' });
  await p.expect(0, 'merge');
  expect(p.git('log', '--format=%G?', `${base}..`)).toBe('G\nG\nG\nG\nG');
  expect(p.git('log', '--format=%B', '--', 'out/T2')).toMatch(
    /^feat: two\n\n\[REDACTED.*\]\n\nKelix-Run: .*\nKelix-Base: main\nKelix-Task: T2\n/,
  );
  expect(p.git('log', '--format=%s', '--', 'out/T3')).toBe('T3: make T3');
});

test('a key that needs a person is found by doctor, and costs only the signatures', async () => {
  const p = project({ config: '[git]\nmessage = "feat({id}): {title}"' });
  signWith(p, 'a passphrase');
  expect(await p.expect(0, 'doctor')).toContain('does not sign without a person');
  expect(await p.expect(0, 'run')).toContain('Your key could not sign');
  expect(p.git('log', '-1', '--format=%G? %s', p.branch(), '--', 'out')).toBe('N feat(T1): make T1');
  p.write('.kelix/kelix.toml', p.toml.replace('{id}', '{ticket}'));
  expect(await p.expect(2, 'run')).toContain('a template with {id} or {title}');
});
