import { expect, test } from 'vitest';
import { natsServer } from '../../support/cluster.ts';
import { APPROVE, check, code, withEvidence, writes } from '../../support/evidence.ts';

const withWeakTest = (body) => writes({ ...code('double', body), ...check('double', "typeof double(3) === 'number'") });

test.each([true, false])(
  "with agents = %s, mutants and a reviewer's test run on another machine",
  { tags: 'long' },
  async (agents) => {
    const server = await natsServer();
    const p = server.serves(
      withEvidence({
        author: `if [ $N = 1 ]; then\n${withWeakTest('return n + 2;')}else\n${withWeakTest('return n * 2;')}fi`,
        reviewer: `[ $N != 2 ] || {\n${writes(check('double', 'double(7) === 14', 'review'))}}\n${APPROVE}`,
        checks: ['echo $HOME >>$SPY/homes; node run-tests.js'],
        config: `[cluster]\nurl = "${server.url}"\nagents = ${agents}`,
      }),
    );
    const { home } = await server.machine();
    expect(await p.outcome()).toMatchObject({ verdict: 'clear', mutants: { tried: 1, survived: [] } });
    expect(p.prompt(2)).toContain('src/double.js:2');
    expect(p.events('iteration_ended').map(({ outcome }) => outcome)).toEqual(['refused', 'done']);
    expect(p.landed('test/review.test.js')).toContain('14');
    expect(new Set(p.read(`${p.spy}/homes`).trim().split('\n'))).toEqual(new Set([home]));
  },
);
