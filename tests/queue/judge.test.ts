import fc from 'fast-check';
import { expect, test } from 'vitest';
import { judge } from '../../src/queue/judge.ts';
import { changeTo, facts, GREEN, RED } from '../support/facts.ts';

const FORBIDDEN = ['check.sh', 'secret/key', '.kelix/kelix.toml'];

test('a candidate lands exactly when it breaks no rule, has evidence, is green and is approved', () => {
  const flag = fc.boolean();
  const given = fc.record({
    paths: fc.subarray(['src/a.js', 'README.md', ...FORBIDDEN]),
    evidence: fc.record({ ticked: flag, changedCode: flag, landedBefore: flag, other: flag }),
    report: fc.constantFrom(undefined, GREEN, RED),
    needsReview: flag,
    review: fc.constantFrom(undefined, { kind: 'approved' }, { kind: 'refused', reason: 'no' }),
  });
  let landed = 0;
  const property = fc.property(given, ({ paths, ...rest }) => {
    const { evidence, report, needsReview, review } = rest;
    const { kind } = judge(facts({ ...rest, reports: { candidate: report }, changes: paths.map(changeTo) }));
    const keepsRules = !paths.some((path) => FORBIDDEN.includes(path));
    const hasEvidence = evidence.changedCode || (evidence.ticked && (evidence.landedBefore || evidence.other));
    const isApproved = review ? review.kind === 'approved' : !needsReview;
    expect(kind === 'land').toBe(keepsRules && hasEvidence && report === GREEN && isApproved);
    // Neither a check nor a review is spent on what cannot land.
    expect(kind === 'check').toBe(keepsRules && hasEvidence && !report);
    if (kind === 'review') expect(report).toBe(GREEN);
    if (kind === 'land') landed++;
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(landed).toBeGreaterThan(10);
});
