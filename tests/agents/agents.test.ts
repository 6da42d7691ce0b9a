import { symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { classify } from '../../src/agents/failures.ts';
import { createAgent } from '../../src/agents/registry.ts';
import { cooldownMs } from '../../src/call/cooldowns.ts';
import { configSchema } from '../../src/config/schema.ts';
import { nextClockTime, parseDuration } from '../../src/util/time.ts';
import { numbered, project } from '../support/project.ts';

const NOW = Date.parse('2026-03-01T10:00:00Z');
const HOUR = 3_600_000;

test.each([
  ['Error: 429 Too Many Requests. Retry after 7 seconds.', 'limit', 7000],
  ["You've hit your usage limit. Try again in 2 hours 30 minutes.", 'limit', 2.5 * HOUR],
  ['5-hour limit reached ∙ resets 3pm (Europe/Berlin)', 'limit', 4 * HOUR],
  [`usage limit reached|${NOW / 1000 + 60}`, 'limit', 60_000],
  ['rate limit exceeded; resets at 2026-03-01T11:00:00Z.', 'limit', HOUR],
  ['status 429 insufficient_quota', 'billing'],
  ['Invalid API key · Please run /login', 'auth'],
  ['API Error: 529 Overloaded', 'outage'],
  ['TypeError at src/limit.ts:429:12, in line 401', 'other'],
])('%s', (text, kind, wait = undefined) =>
  expect(classify(text, undefined, NOW)).toMatchObject({ kind, until: wait && NOW + wait }),
);

test('waits: the stated time with a margin, else a growing back-off', () => {
  const rest = (until, tries = 0) => cooldownMs({ kind: 'limit', message: '', until }, tries, NOW);
  expect([rest(NOW + 10_000), rest(NOW + HOUR), rest(undefined), rest(NOW - 5, 1), rest(undefined, 99)]).toEqual([
    11_000,
    HOUR + 30_000,
    5000,
    15_000,
    HOUR / 2,
  ]);
  expect(['1h30m', '90', '8 hours', 'soon'].map(parseDuration)).toEqual([1.5 * HOUR, 90_000, 8 * HOUR, undefined]);
  expect(['07:00', '11am', '25:00'].map((text) => nextClockTime(text, NOW, 'UTC'))).toEqual([
    NOW + 21 * HOUR,
    NOW + HOUR,
    undefined,
  ]);
});

test.each(['claude', 'codex', 'gemini', 'opencode', 'cursor'])(
  'no event of any shape breaks the %s reader',
  (adapter) => {
    const types = fc.constantFrom(
      'result',
      'assistant',
      'user',
      'system',
      'error',
      'retry',
      'tool_use',
      'tool_call',
      'step_finish',
      'turn.completed',
      'item.completed',
      'rate_limit_event',
    );
    const fields = fc.dictionary(
      fc.constantFrom(
        'message',
        'item',
        'part',
        'usage',
        'error',
        'result',
        'errors',
        'stats',
        'modelUsage',
        'tool_call',
      ),
      fc.jsonValue({ maxDepth: 2 }),
    );
    const reader = createAgent('/', configSchema.parse({ agent: { adapter } })).reader({});
    fc.assert(
      fc.property(types, fields, (type, rest) =>
        Array.isArray(reader.lines(`${JSON.stringify({ ...rest, type })}\n{"broken\n`, 'stdout')),
      ),
      { seed: 5, numRuns: 200 },
    );
  },
);

const standIn = (adapter, program, script, options = {}) => {
  const p = project({ ...options, agentConfig: `adapter = "${adapter}"` });
  p.install(
    program,
    `[ "$1" = --version ] && { echo ${options.version ?? '2.19.1'}; exit; }\necho "$@" >"$SPY/args"\n${script.replace('WORK', `bash ${p.scratch}/agent.sh`)}`,
  );
  return p;
};

test('Kiro: colours and the leading > are not part of its answer', async () => {
  const p = standIn(
    'kiro',
    'kiro-cli',
    String.raw`WORK; printf '\033[38;5;141m> \033[0mKELIX COMPLETE\033[0m\n'; echo ' ▸ Credits: 0.05' >&2`,
    { config: '[agent]\nkiro_args = ["--v2"]' },
  );
  expect(await p.expect(0, 'run', '--goal', 'Make it', '--model', 'big')).toContain('Cost unknown');
  expect([p.calls().length, p.read(`${p.spy}/args`)]).toEqual([
    1,
    expect.stringMatching(/^chat --no-interactive --trust-all-tools .*--model big --v2\n$/),
  ]);
});

test.each([
  ['2.19.1', false],
  ['3.2.0', true],
])('Kiro %s is held to the engine that the policy is written for: %s', async (version, isNamed) => {
  const p = standIn('kiro', 'kiro-cli', 'WORK; echo done', { version });
  await p.expect(0, 'run');
  expect(p.read(`${p.spy}/args`).includes('--v2')).toBe(isNamed);
});

test('Cursor gets a copy of its settings, and an agent gets the keys of the cloud that its settings name', async () => {
  const env = { AWS_SECRET_ACCESS_KEY: 'made-up-for-a-test' };
  const note = 'echo "key $AWS_SECRET_ACCESS_KEY" >>"$SPY/seen"';
  const p = standIn('cursor', 'cursor-agent', `cat "$CURSOR_CONFIG_DIR/cli-config.json" >"$SPY/seen"; ${note}; WORK`, {
    env,
    backlog: '- [ ] T1: one\n- [ ] T2: two | agent: claude\n',
  });
  p.install('claude', `${note}; bash ${p.scratch}/agent.sh`);
  p.write(`${p.home}/.cursor/cli-config.json`, 'mine\n');
  p.write(`${p.home}/.claude/settings.json`, '{ "env": { "CLAUDE_CODE_USE_BEDROCK": "1" } }');
  await p.expect(0, 'run');
  expect(p.read(`${p.spy}/seen`)).toBe('mine\nkey \nkey made-up-for-a-test\n');
});

test.each([
  ['exits 0 with no answer', 'exit 0'],
  ['waits for a login', 'echo "Opening browser..."; sleep 600'],
])('Kiro: a missing or bad key, where it %s', async (_, script) => {
  const p = standIn('kiro', 'kiro-cli', script);
  expect(await p.expect(1, 'run')).toContain('KIRO_API_KEY');
  expect(await p.status()).toMatchObject({ run: { status: 'error' }, tasks: [{ status: 'ready' }] });
});

test('Cursor: junk and a 50 MB line are survived, and a lingering process is ended', { tags: 'long' }, async () => {
  const result = '{"type":"result","is_error":false,"result":"done","usage":{"inputTokens":7,"outputTokens":3}}';
  const p = standIn(
    'cursor',
    'agent',
    `WORK; echo '{"type":"new"}'; echo '{"type'; head -c 50000000 /dev/zero | tr '\\0' x; echo; echo '${result}'; sleep 600`,
  );
  await p.expect(0, 'run');
  expect((await p.status()).run).toMatchObject({ cost_usd: null, tokens: { input: 7, output: 3, cache_read: null } });
});

test("a preset with the original's command override runs that command", async () => {
  const p = project({ agentConfig: 'adapter = "claude"\ncommand = "mine --flag"' });
  p.install('mine', `bash ${p.scratch}/agent.sh`);
  await p.expect(0, 'run');
  expect(await p.expect(2, 'run', '--max-cost', '5')).toContain('does not report its cost');
});

test('a limit keeps the partial work, and costs no iteration or attempt', { tags: 'long' }, async () => {
  const agent =
    'case $N in 1) touch partial; echo "usage limit reached, try again in 1s"; exit 1;; 2) echo "API Error: 529"; exit 1;; esac; echo "a 429 rate limit exceeded is now handled"; solve';
  const p = project({ agent, config: '[loop]\nmax_attempts = 1\ncircuit_breaker_threshold = 1' });
  await p.expect(0, 'run', '--max-iterations', '1');
  expect([p.landed('partial'), p.events('waiting').length, (await p.status()).run.iterations]).toEqual(['', 4, 1]);
});

test('a fallback takes over during a limit; without one, max_wait ends the run', async () => {
  const limited =
    'echo x >>"$SPY/limited"; touch partial; echo "Monthly usage limit reached. Try again in 3 hours" >&2; exit 1';
  const p = standIn('kiro', 'kiro-cli', limited, { backlog: numbered(2), config: '[agent]\nfallback = ["cursor"]' });
  p.install('cursor-agent', `bash ${p.scratch}/agent.sh`);
  expect(await p.expect(0, 'run')).toContain('cursor takes over');
  expect(p.read(`${p.spy}/limited`)).toBe('x\n');

  const alone = standIn('kiro', 'kiro-cli', limited, { config: '[agent]\nmax_wait = "2h"' });
  expect(await alone.expect(1, 'run')).toContain('agent.max_wait');
  expect(alone.git('ls-tree', '--name-only', alone.attempts()[0])).toContain('partial');
});

test('budgets: tokens end the run between iterations, and time ends the agent', { tags: 'long' }, async () => {
  const tokens = standIn(
    'codex',
    'codex',
    `WORK; echo '{"type":"turn.completed","usage":{"input_tokens":500,"cached_input_tokens":400,"output_tokens":100}}'`,
    { backlog: numbered(3) },
  );
  await tokens.expect(0, 'run', '--max-tokens', '1k');
  expect((await tokens.status()).run).toMatchObject({
    status: 'budget',
    iterations: 2,
    tokens: { input: 200, cache_read: 800 },
  });

  const time = project({ agent: 'sleep 600', config: '[budget]\nmax_time = "2s"' });
  expect(await time.expect(1, 'run')).toContain('budget');
  expect(await time.expect(2, 'run', '--until', 'dawn')).toContain('07:00');
});

test('doctor names each fault with its fix, and calls no agent', async () => {
  const p = project({ checks: ['test -e .env'], backlog: '- [ ] T1: a | deps: T9' });
  p.write('.env', '');
  expect(await p.expect(1, 'doctor')).toMatch(/backlog: .*dangling_dep[\s\S]*\[worktree\] setup or copy/);
  expect(p.calls()).toEqual([]);
});

test('Claude Code gets a skill without its hooks, and no secret that a skill links to', async () => {
  const p = standIn('claude', 'claude', 'cat "$(printf "%s\\n" "$@" | grep /project$)"/skills/*/* >"$SPY/seen"; WORK');
  p.write('.env', 'MADE_UP=hidden\n');
  p.write('.claude/skills/a/SKILL.md', '--- \nname: a\nhooks:\n  Stop: []\n---\nA\n');
  p.write('.claude/skills/b/SKILL.md', '---\ndescription: Use when: writing hooks\n---\nB\n');
  symlinkSync('../../../.env', `${p.root}/.claude/skills/b/config`);
  await p.expect(0, 'run');
  expect(p.read(`${p.spy}/seen`)).toBe('---\nname: a\n---\nA\n---\ndescription: Use when: writing hooks\n---\nB\n');
});
