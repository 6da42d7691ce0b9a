import { expect, test } from 'vitest';
import { numbered, project } from '../support/project.ts';

// The errors are those of Amazon Q's CLI, which Kiro's is made from, under Kiro's name.
const RATE = ' ⚠️  Kiro rate limit reached:\n    Request quota exceeded. Please wait a moment and try again.\n\n';
const MONTHLY = '\x1b[33mMonthly request limit reached\x1b[0m - The limits reset on 02/01.\n\n';
const TROUBLE = 'Kiro is having trouble responding right now:';
const OVERLOAD = `${TROUBLE}\n    The model you've selected is temporarily unavailable.\n    Request ID: 1\n`;
const BEGUN = '> I will read the code first.\n';

/** A stand-in that runs `script`, prints these and exits 0. */
function kiro({ stdout = '', stderr = '', script = 'touch partial', ...options }) {
  const config = '[agent]\nmax_wait = "1s"\n[loop]\nmax_attempts = 1\ncircuit_breaker_threshold = 1';
  const p = project({ config, ...options, agentConfig: 'adapter = "kiro"' });
  p.write(`${p.spy}/stdout`, stdout);
  p.write(`${p.spy}/stderr`, stderr);
  p.install('kiro-cli', `[ "$1" = chat ] || exit 0\n${script}\ncat "$SPY/stdout"; cat "$SPY/stderr" >&2`);
  return p;
}
const SOLVE = 'bash "$SPY/../agent.sh"';

test.each([
  ['a rate limit after some work', { stdout: BEGUN, stderr: RATE }, 'budget', 'max_wait'],
  ['a monthly limit on stdout', { stdout: BEGUN + MONTHLY }, 'budget', 'max_wait'],
  ['an overload with no answer', { stderr: OVERLOAD }, 'error', 'max_wait'],
  ['a lost network', { stdout: BEGUN, stderr: `${TROUBLE} \n   0: dispatch failure\n` }, 'error', 'max_wait'],
  [
    'a bad key',
    { stderr: `${TROUBLE} \n   0: The bearer token included in the request is invalid.\n` },
    'error',
    'KIRO_API_KEY',
  ],
])('%s blames no task, although Kiro exits 0', async (_, printed, status, said) => {
  const p = kiro(printed);
  expect(await p.expect(1, 'run')).toContain(said);
  expect(await p.status()).toMatchObject({ run: { status }, tasks: [{ status: 'ready' }] });
});

test('an outage is waited out, and the work goes on from its files', async () => {
  const script = `if [ -e partial ]; then ${SOLVE}; echo '> Done.'; exit; fi; touch partial`;
  const p = kiro({ script, stdout: BEGUN, stderr: OVERLOAD, config: '[loop]\nmax_attempts = 1' });
  expect(await p.expect(0, 'run')).toContain('an outage');
  expect([p.landed('partial'), p.landed('out/T1')]).toEqual(['', 'T1']);
});

test.each([
  ['talks of limits', { stdout: '> A "rate limit reached" and a dispatch failure are now retried.\n' }],
  ['quotes an error', { stdout: `> It now prints:\n\`\`\`\n${MONTHLY}` }],
  ['goes on after an error', { stdout: `> It now prints:\n${MONTHLY}That is all.\n` }],
  ["follows a tool's output", { stdout: `${RATE}> Done.\n`, stderr: `${OVERLOAD} - Completed in 0.2s\n` }],
])('an answer that %s is a success', async (_, printed) => {
  const p = kiro({ script: SOLVE, backlog: numbered(2), ...printed });
  await p.expect(0, 'run');
  expect(await p.statuses()).toEqual({ T1: 'done', T2: 'done' });
});

test.each([
  ["[warn] failed to set model 'big': Method not found\n", [null, 'kiro'], 1],
  ['', ['big', 'kiro:big'], 0],
])('a model is recorded only if Kiro took it: %j', async (stderr, recorded, warnings) => {
  const p = kiro({ script: SOLVE, backlog: numbered(2), stdout: '> Done.\n', stderr });
  await p.expect(0, 'run', '--model', 'big');
  expect(p.events('agent_called').map((call) => [call.model, call.agent])).toEqual([recorded, recorded]);
  expect(p.events('warning').filter(({ message }) => message.includes('ignored the model big'))).toHaveLength(warnings);
});
