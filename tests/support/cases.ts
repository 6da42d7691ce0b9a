import { expect } from 'vitest';
import { numbered, project } from './project.ts';

/** One task for each case, which is what the agent does and how that must end. */
export async function nightOfCases(settings, cases) {
  const p = project({
    ...settings,
    backlog: numbered(cases.length),
    agent: `case $ID in\n${cases.map(([agent], at) => `T${at + 1}) ${agent};;`).join('\n')}\nesac; solve`,
  });
  const { out } = await p.kelix('run');
  const verdicts = p
    .events('iteration_ended')
    .map(({ commit, proof, flags, reason }) => (commit ? [proof.state, ...proof.by, ...flags].join(': ') : reason));
  expect(verdicts, out).toEqual(cases.map(([, verdict]) => expect.stringMatching(verdict)));
  return p;
}
