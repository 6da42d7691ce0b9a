import { expect, test } from 'vitest';
import { project } from '../support/project.ts';

const LIMIT = 'echo "HTTP 429, retry after 3s"; exit 1';
const QUESTIONS = "printf '```QUESTIONS\\nQ1: Format\\n1. CSV (recommended)\\n2. JSON\\n```\\n'";

test('a call outside a run waits out a limit', async () => {
  const p = project({ agent: `[ $N = 1 ] && { ${LIMIT}; }; ${QUESTIONS}` });
  expect(await p.expect(0, 'plan', 'Add export')).toMatch(/usage limit[\s\S]*QUESTIONS.md/);
});

test('a call outside a run uses the fallbacks', async () => {
  const p = project({
    agent: 'echo "usage limit reached, try again in 3 hours"; exit 1',
    config: '[agent]\nfallback = ["kiro"]',
  });
  p.install('kiro-cli', QUESTIONS);
  expect(await p.expect(0, 'plan', 'Add export')).toMatch(/kiro takes over[\s\S]*QUESTIONS.md/);
});

test('a call outside a run keeps to the budget', async () => {
  const p = project({ agent: 'hold never', config: '[budget]\nmax_time = "1s"' });
  expect(await p.expect(1, 'plan', 'Add export')).toContain('time is up');
});

test('distillation waits out a limit', async () => {
  const p = project({
    config: '[memory]\ndistill_skills = true',
    agent: `case $N in 1) solve;; 2) ${LIMIT};; esac`,
  });
  expect(await p.expect(0, 'run')).not.toContain('No skills were distilled');
  expect(p.events('agent_called').map(({ purpose }) => purpose)).toEqual(['iteration', 'distil', 'distil']);
});
