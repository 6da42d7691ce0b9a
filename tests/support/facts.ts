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
});

/** What the gate knows of an honest candidate before its checks have run. */
export const facts = (more = {}) => ({
  changes: [changeTo('src/a.js')],
  violations: [],
  rules: {
    prefix: '',
    protect: ['secret/**'],
    allow: [],
    scripts: { files: new Set(['check.sh']), packages: new Map() },
    taskScripts: new Set(),
    manifests: new Map(),
  },
  evidence: { ticked: true, changedCode: true, landedBefore: false, other: false },
  needsReview: false,
  ...more,
});
