import { relative, resolve } from 'node:path';
import { transcriptEnd } from '../../agents/transcript.ts';
import { PATHS, runFolder } from '../../config/paths.ts';
import { ownerFilePaths, snapshotOwnerFiles } from '../../git/owner-files.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import { ignoreRuntimeMemory } from '../../memory/episodes.ts';
import { loadTemplate } from '../../prompt/files.ts';
import { fill } from '../../prompt/template.ts';
import { scrub } from '../../secrets/secrets.ts';
import { eventsOf } from '../../state/events.ts';
import { readRun } from '../../state/journal.ts';
import { KelixError } from '../../util/errors.ts';
import { isWithin, MB, readUntrusted, writeAtomic } from '../../util/files.ts';
import { clip, oneLine, plain } from '../../util/text.ts';
import type { ScratchRequest } from '../scratch-copy.ts';
import { withScratchCopy } from '../scratch-copy.ts';
import type { LedgerRow } from './metrics.ts';
import { byRun, loadMetrics } from './metrics.ts';

export interface DiagnoseOptions {
  runId?: string[];
  last?: number;
  diagnosisFile?: string;
}

const hasFailed = ({ failure, verified }: LedgerRow) => Boolean(failure) || verified === false;

/** Has an agent explain the failed iterations of some runs. Returns the file that it is written to. */
export async function diagnose(
  request: ScratchRequest,
  { runId = [], last, diagnosisFile }: DiagnoseOptions,
): Promise<string> {
  const { root, config } = request;
  const runs = byRun(loadMetrics(root));
  const failing = [...runs].flatMap(([id, rows]) => (rows.some(hasFailed) ? id : []));
  const unknown = runId.find((id) => !runs.has(id));
  if (unknown) throw new KelixError(`no iteration of a run ${unknown} is on record. \`kelix metrics\` lists the runs.`);
  const ids = runId.length ? runId.toSorted() : failing.slice(-(last ?? config.loop.diagnose_default_runs));
  if (ids.length === 0) throw new KelixError('no run has a failed iteration, so there is nothing to diagnose.');
  const failures = ids.flatMap((id) => runs.get(id)?.filter(hasFailed) ?? []).slice(-40);

  return withScratchCopy(request, 'diagnose', async ({ id, ask, path, workspace, snapshot }) => {
    const usual = `${PATHS.memoryFolder}/diagnosis-${id}.md`;
    const target = resolve(root, diagnosisFile ?? usual);
    const file = isWithin(root, target) ? relative(root, target) : usual;
    const tree = (await treeOfRun(workspace.repository, ids.at(-1) ?? '')) ?? snapshot;
    const before = await workspace.repository.read(tree, file);
    const cap = config.loop.diagnose_transcript_chars;
    const prompt = fill(loadTemplate(root, 'diagnose'), {
      FILE: { text: file, cap: 4096, trusted: true },
      RUNS: { text: ids.join(', '), cap: 4096 },
      FAILURES: {
        text:
          `${inOrder(ids.flatMap((one) => runs.get(one) ?? []))}\n\n` +
          evidenceOf(root, failures, Math.floor(cap / Math.max(1, failures.length))),
        cap: cap + 12_000 + 500 * (failures.length + 1),
      },
    });
    const { answer } = await ask(prompt, tree);
    const written = readUntrusted(path, file, MB);
    const text = written && written !== before ? written : answer.final;
    if (!/^## Findings/m.test(text) || !ids.some((one) => text.includes(one)))
      throw new KelixError(
        `the agent wrote no diagnosis with a "## Findings" section that names a run. Its transcript is in ${PATHS.runs}/diagnose-${id}.`,
        1,
      );
    ignoreRuntimeMemory(root);
    writeAtomic(target, scrub(plain(text)));
    return target;
  });
}

/** The run's files as it left them, with the owner's .kelix files. Undefined once git no longer has them. */
async function treeOfRun(repository: RunRepository, id: string): Promise<string | undefined> {
  const { source } = repository;
  const tip = readRun(source.root, id)?.state.tip;
  const commit = tip && (await source.resolve(`${tip}^{commit}`));
  return commit ? snapshotOwnerFiles(repository, commit, await ownerFilePaths(source)) : undefined;
}

/** With the successes, since a failure that the next iteration mended needs no cure. */
function inOrder(rows: LedgerRow[]): string {
  const told = rows
    .slice(-100)
    .map((row) =>
      oneLine(`- ${row.run_id} #${row.iteration} ${row.task_id}: ${hasFailed(row) ? 'failed' : 'went well'}`, 100),
    );
  return ['## The iterations, in order', ...told].join('\n');
}

function evidenceOf(root: string, failures: LedgerRow[], room: number): string {
  const journals = new Map(
    [...new Set(failures.map(({ run_id }) => run_id))].map((id) => [
      id,
      eventsOf(readRun(root, id)?.events ?? [], 'iteration_ended'),
    ]),
  );
  const told = failures.map(({ run_id, iteration, task_id, failure }) => {
    const output = clip(
      journals.get(run_id)?.find((ended) => ended.iteration === iteration)?.output ?? '',
      Math.ceil(room / 2) || 1,
    );
    const transcript = transcriptEnd(runFolder(root, run_id), iteration, room - output.length);
    return `${oneLine(`## Run ${run_id}, iteration ${iteration}, task ${task_id}: ${failure}`, 400)}\nThe failing output:\n${output}\nThe transcript's end:\n${transcript}`;
  });
  return told.join('\n\n');
}
