import fs from 'node:fs';
import { onGitHub } from './github.ts';

/** Writes a page for its task, and one more line at each call. */
export const WRITES = 'mkdir -p docs; echo "call $N" >>docs/$ID.md; claim';

export const asks = (question) =>
  `rewrite "/\\] $ID:/{s/status: ready/status: blocked/; s/$/\\n  diagnosis: ${question}/}" .kelix/backlog.md`;

/** On GitHub, with an empty backlog. With `merges`, a reviewer approves everything, and what is clear is merged. */
export const withAuto = ({ agent = WRITES, config = '', merges = false, ...options } = {}) =>
  onGitHub({
    backlog: '',
    agent: `[ $KELIX_PURPOSE != review ] || { echo 'VERDICT: approve'; exit; }\n${agent}`,
    config: merges ? `[review]\nenabled = true\n[auto]\nmerge = "clear"\n${config}` : config,
    ...options,
  });

/** As between two jobs of a workflow. */
export function loseDisk(p) {
  for (const folder of [`${p.root}/.kelix/runs`, p.stateFolder]) fs.rmSync(folder, { recursive: true, force: true });
  for (const ref of p.git('for-each-ref', '--format=%(refname)', 'refs/kelix').match(/.+/g) ?? [])
    p.git('update-ref', '-d', ref);
}

export const fileOn = (p, branch, path) => p.there('show', `${branch}:${path}`);

export const stages = async (p) =>
  Object.fromEntries((await p.status()).auto.tasks.map(({ id, stage }) => [id, stage]));
