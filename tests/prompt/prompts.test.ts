import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { notesIn } from '../../src/evidence/caveats.ts';
import { project } from '../support/project.ts';

test('a prompt has no empty block, and no rule for a goal or a fleet that there is not', async () => {
  const prompt = await project().expect(0, 'prompt');
  expect(prompt.match(/^<\w+>$/gm)).toEqual(['<task>']);
  expect(prompt).toContain('Report through the backlog');
  expect(prompt).not.toMatch(/KELIX COMPLETE|mailbox|\{\{|\(none\)/);
});

test('a prompt is copied for editing, and a copy without edits gives way to the newest', async () => {
  const p = project({
    checks: [],
    files: {
      '.kelix/prompts/iteration.md': readFileSync('assets/prompts/compact.md', 'utf8').replaceAll('\n', '\r\n'),
    },
  });
  expect(await p.expect(0, 'prompt')).toContain('You are one iteration');
  expect(await p.expect(1, 'doctor')).toMatch(/no edit of yours.*prompts\/iteration.md/);
  expect(await p.expect(2, 'prompt', '--copy', '../x')).toContain('iteration, plan');
  await p.expect(0, 'prompt', '--copy', 'iteration');
  p.write('.kelix/prompts/iteration.md', `Be brief.\n${p.read('.kelix/prompts/iteration.md')}`);
  expect(await p.expect(1, 'prompt', '--copy', 'iteration')).toContain('has your edits');
  expect(await p.expect(0, 'prompt')).toMatch(/Be brief.\nYou are one iteration/);
});

test('a prompt that an agent repeats holds no caveat', () => {
  const quoted = readFileSync('assets/prompts/review-end.md', 'utf8').replace(/^/gm, '> ');
  expect(notesIn(`${quoted}\nCAVEAT: <text> is not escaped`, 'caveat')).toEqual(['<text> is not escaped']);
});
