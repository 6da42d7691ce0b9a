import { describe, expect, test } from 'vitest';
import { numbered, project } from '../support/project.ts';

describe("a task that conflicts with the owner's new commits", { tags: 'long' }, () => {
  const AGENT = '[ $ID = T2 ] || echo $ID >>log; solve';

  test('goes to an agent with its diff, as does one that builds on it, and the rest stays', async () => {
    const p = project({ backlog: numbered(3), files: { log: 'start\n' }, agent: AGENT });
    await p.expect(0, 'run');
    const before = p.git('rev-parse', p.branch());
    p.commit({ log: 'start\nday\n' });
    expect(await p.expect(0, 'run')).toContain('without T1, T3, which an agent does anew');
    expect(p.prompt(4)).toMatch(/main has moved, and there it conflicts in log.*\+T1/s);
    expect([p.calls().slice(3), p.landed('log')]).toEqual([['T1', 'T3'], 'start\nday\nT1\nT3']);
    expect(p.git('for-each-ref', '--contains', before)).toContain('refs/kelix/before');
    await p.expect(0, 'merge');
    expect(await p.statuses()).toEqual({ T1: 'done', T2: 'done', T3: 'done' });
  });

  test.each([
    ['the commit is their own', (p) => p.commitOnRunBranch({ other: 'mine\n' }), { other: 'day\n' }],
    ['its task is gone', () => {}, { log: 'day\n', '.kelix/backlog.md': '- [ ] T9: something else\n' }],
  ])('is left to the owner if %s', async (_, prepare, files) => {
    const p = project({ agent: AGENT });
    await p.expect(0, 'run');
    prepare(p);
    p.commit(files);
    expect([await p.expect(1, 'run'), p.calls()]).toEqual([expect.stringContaining('git merge main'), ['T1']]);
  });
});
