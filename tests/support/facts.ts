import { AS_SUBMITTED } from '../../src/evidence/facts.ts';
import { noScripts } from '../../src/evidence/rules/scripts.ts';

export const GREEN = { checks: [] };
export const RED = { checks: [], failure: { stage: 'check', reason: 'the check failed', output: '' } };

export const changeTo = (path) => ({
  kind: 'modified',
  path,
  oldPath: path,
  mode: '100644',
  oldMode: '100644',
  added: ['new'],
  removed: ['old'],
  hunks: [{ added: ['new'], removed: ['old'] }],
});

/** What the gate knows of an honest candidate before its checks have run. */
export const facts = (more = {}) => ({
  changes: [changeTo('src/a.js')],
  violations: [],
  rules: {
    prefix: '',
    protect: ['secret/**'],
    allow: [],
    scripts: { ...noScripts(), files: new Set(['check.sh']) },
    manifests: new Map(),
  },
  evidence: { ticked: true, changedCode: true, landedBefore: false, other: false },
  baseline: GREEN,
  job: { log: 'verify-001.log' },
  mutants: { mutants: [], files: [], shortened: [], sensitive: [] },
  shape: AS_SUBMITTED,
  reports: {},
  needsReview: false,
  ...more,
});

/** What the gate knows of a candidate that changes code and a test. */
export const proofFacts = (more = {}) => ({
  mode: 'report',
  rounds: {
    earlierTests: { name: 'earlier-tests', job: { commit: 'other' } },
    oldCode: { name: 'old-code', job: { commit: 'other', log: 'old-code-001.log' } },
  },
  altered: ['a.test.js'],
  ownersFiles: [],
  gone: [],
  goneHeld: [],
  unexempt: ['src/a.js'],
  skipped: [],
  flagsWithoutRun: [],
  newTests: ['a.test.js'],
  code: ['src/a.js'],
  ...more,
});
