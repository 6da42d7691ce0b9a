import fc from 'fast-check';
import { expect, test } from 'vitest';
import { notesIn } from '../../src/memory/notes.ts';
import { parseSkill, writeSkill } from '../../src/memory/skills.ts';
import { numbered, project } from '../support/project.ts';

const skill = (name, description, body = 'Steps.') => `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;
const writes = (path, text) => `mkdir -p "$(dirname ${path})"; cat >${path} <<'END'\n${text}END\n`;
const block = (prompt, tag) => prompt.split(`<${tag}>`)[1].split(`</${tag}>`)[0];

test('the relevant note is found among thousands, the budget holds, and the manifest says why', async () => {
  const notes = Array.from({ length: 3000 }, (_, i) =>
    i === 7 ? '- Invoices round half to even.' : `- Widget ${i} is drawn by panel ${i % 17}.`,
  );
  const p = project({
    backlog: '- [ ] T1: fix invoice rounding\n',
    files: { '.kelix/memory/project.md': notes.join('\r\n') },
  });
  const preview = JSON.parse((await p.kelix('prompt', '--json')).stdout);
  await p.expect(0, 'run');
  expect(p.prompt(1)).toBe(preview.prompt);
  // Its own cap, not its third of the pool: the other layers are empty.
  expect(Math.round(block(p.prompt(1), 'project_memory').length / 100)).toBe(40);
  expect(JSON.parse(p.read(p.runFile('context-001.json'))).items[0]).toMatchObject({
    source: '.kelix/memory/project.md:8',
    why: 'matches invoic, round',
  });
});

test('episodes tell the true outcome, in order, and old and torn lines do no harm', async () => {
  const old = JSON.stringify({
    ts: '2025-01-01T00:00:00',
    agent: 'solo',
    iteration: 1,
    rationale: 'T9 — make the flux capacitor',
    verified: true,
    failure: '',
  });
  const p = project({ agent: 'if [ $N = 1 ]; then echo red; else echo green; fi >colour; solve' });
  p.write('.kelix/memory/episodes.jsonl', `${old}\n{"ts": "2025-`);
  await p.expect(0, 'run');
  expect(block(p.prompt(2), 'episodes')).toMatch(
    /^\n- .*flux capacitor -> verified\n.*T1: make T1 -> FAILED: .*the colour is red/,
  );
  expect(await p.expect(0, 'memory', 'search', 'capacitors')).toContain('task T9');
  expect(await p.expect(0, 'memory', 'search', 'colour', 'red')).toMatch(/task T1, run \d{8}-/);
});

test.each(['', '.kelix/\n'])('a skill counts once its work has landed (ignoring %j)', async (ignored) => {
  const agent = `${writes('.kelix/skills/quill/SKILL.md', skill('quill', 'Make things with the quill.'))}if [ $N = 1 ]; then echo red; else echo green; fi >colour; solve`;
  const p = project({ agent, backlog: numbered(2), files: { '.gitignore': ignored } });
  await p.expect(0, 'run');
  expect([2, 3].map((call) => p.prompt(call).includes('quill. (.kelix/skills/quill/SKILL.md)'))).toEqual([false, true]);
  expect(await p.expect(0, 'skills', 'list')).toContain('uses: 1; verified 1/1 (100%) with it, 1/2 (50%) without');
});

test("other tools' skills are read leniently, a broken one warns, and retiring hides one", async () => {
  const files = {
    '.claude/skills/a/SKILL.md':
      '\uFEFF---\r\nname: Other Name\r\ndescription: >-\r\n  folded\r\n  text\r\nmetadata:\r\n  name: inner\r\n---\r\n',
    '.kiro/skills/b/SKILL.md': skill('b', 'Use when: it rains'),
    '.agents/skills/c/SKILL.md': 'no front matter',
  };
  const p = project({ files });
  expect(await p.expect(0, 'prompt')).toMatch(
    /(?=[\s\S]*Other Name: folded text)(?=[\s\S]*Use when: it rains)[\s\S]*c\/SKILL.md is skipped/,
  );
  await p.expect(0, 'skills', 'retire', 'b');
  expect([(await p.expect(0, 'prompt')).includes('rains'), p.exists('.kiro/skills/b/SKILL.md')]).toEqual([false, true]);
});

test('memory.enabled = false writes and shows nothing', async () => {
  const p = project({
    config: '[memory]\nenabled = false\ndistill_skills = true',
    files: { '.kelix/memory/project.md': '- make it so' },
  });
  await p.expect(0, 'run');
  expect([p.calls(), p.prompt(1).includes('make it so'), p.exists('.kelix/memory/episodes.jsonl')]).toEqual([
    ['T1'],
    false,
    false,
  ]);
});

test('distillation keeps only new candidates, and promoting one offers it', { tags: 'long' }, async () => {
  const known = skill('deploy', 'Deploy the staging site with the rocket script');
  const candidates = {
    New_One: skill('New_One', 'Make fixtures'),
    again: skill('again', 'Deploy the staging site with a rocket script'),
    broken: 'x\n',
  };
  const distil = Object.entries(candidates)
    .map(([name, text]) => writes(`.kelix/skills/_proposed/${name}/SKILL.md`, text))
    .join('');
  const p = project({
    config: '[memory]\ndistill_skills = true',
    files: { '.kelix/skills/_proposed/deploy/SKILL.md': known },
    agent: `if [ $KELIX_PURPOSE = distil ]; then rm -r .kelix/skills/_proposed; echo red >colour\n${distil}else solve; fi`,
  });
  await p.expect(0, 'run');
  expect(p.git('diff', '--name-status', `${p.branch()}^`, p.branch())).toBe(
    'M\t.kelix/backlog.md\nA\t.kelix/skills/_proposed/new-one/SKILL.md',
  );
  expect(await p.expect(0, 'prompt', 'T1')).not.toContain('Make fixtures');
  await p.expect(0, 'skills', 'promote', 'new-one');
  await p.expect(0, 'merge');
  expect(await p.expect(0, 'prompt', 'T1')).toContain('new-one: Make fixtures');
});

test('a stop skips distillation', async () => {
  const p = project({ config: '[memory]\ndistill_skills = true', agent: 'touch "$OWNER/.kelix/STOP"; solve' });
  await p.kelix('run');
  expect([p.calls(), p.subjects().length]).toEqual([['T1'], 1]);
});

test('a written skill reads back the same, and no word of a note is lost', () => {
  const text = fc
    .string({ unit: fc.constantFrom(...'ab :#-"\'[{|>*&é'), minLength: 1 })
    .map((value) => value.replace(/ +/g, ' ').trim())
    .filter(Boolean);
  const back = (description) =>
    parseSkill('s/SKILL.md', writeSkill({ name: 'a-1', description, body: 'x' })).description === description;
  fc.assert(fc.property(text, back), { seed: 1 });
  const starts = fc.array(fc.constantFrom('- ', '  ', '', '\n', '1. ', '\t* ', '## Topic\n'));
  const kept = (list) => {
    const found = notesIn(list.map((start, at) => `${start}w${at}.`).join('\n'), 'f')
      .map((note) => note.text)
      .join();
    return list.every((_, at) => found.includes(`w${at}.`));
  };
  fc.assert(fc.property(starts, kept), { seed: 1 });
});

test('a distilled skill that fails the checks does not land, and a looping link harms nothing', async () => {
  const p = project({
    backlog: numbered(2),
    checks: ['! grep -rqs ugly .kelix/skills'],
    config: '[memory]\ndistill_skills = true',
    agent: `if [ $KELIX_PURPOSE = distil ]; then ${writes('.kelix/skills/_proposed/a/SKILL.md', skill('a', 'ugly'))}else mkdir -p .claude; ln -s skills .claude/skills; solve; fi`,
  });
  expect(await p.expect(0, 'run')).toContain('left off the branch');
  expect(p.landed('.kelix/skills/_proposed/a/SKILL.md')).toBeUndefined();
  expect(await p.expect(0, 'skills', 'list')).toContain('ugly');
});

test("the owner's commit during the check of the records is taken in, and nothing is parked", async () => {
  const p = project({
    checks: ['test ! -d .kelix/skills || { touch $SPY/at-check; until [ -e $SPY/go-check ]; do sleep 0.05; done; }'],
    config: '[memory]\ndistill_skills = true',
    agent: `if [ $KELIX_PURPOSE = distil ]; then ${writes('.kelix/skills/_proposed/a/SKILL.md', skill('a', 'Steps'))}else solve; fi`,
  });
  const run = p.start(['run']);
  await p.reached('check');
  p.git('switch', '-q', p.branch());
  p.commit({ mine: 'x' });
  p.git('switch', '-q', 'main');
  p.release('check');
  await run.ended;
  expect(p.landed('.kelix/skills/_proposed/a/SKILL.md')).toContain('Steps');
  expect([p.landed('mine'), p.git('for-each-ref', 'refs/kelix/runs')]).toEqual(['x', '']);
});
