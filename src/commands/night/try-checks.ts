import { dirname, join } from 'node:path';
import { explainFailure, inBrief, missingTool } from '../../checks/causes.ts';
import { checkJobFor, type Failure } from '../../checks/job.ts';
import { runChecks } from '../../checks/run-checks.ts';
import { KelixError } from '../../util/errors.ts';
import { gistWithLog, withLog } from '../../util/excerpt.ts';
import { namesIn, remove } from '../../util/files.ts';
import { duration, indent, slug } from '../../util/text.ts';
import { type ScratchCopy, type ScratchRequest, withScratchCopy } from '../scratch-copy.ts';

type Say = (tone: 'ok' | 'warn' | 'fail', text: string) => void;

/**
 * Runs each of the config's checks on a clean checkout, and gives the linters that are red there. Red tests stay in,
 * since without them broken work would land as verified. It throws if it cannot tell.
 */
export function findRedLinters(request: ScratchRequest, linters: string[], say: Say): Promise<string[]> {
  return withScratchCopy(request, 'init', async (copy) => {
    const red: string[] = [];
    for (const command of request.config.verify.commands) {
      const { failure, log, durationMs } = await tryCheck(request, copy, command);
      if (!failure) say('ok', `It passes, in ${duration(durationMs)}.`);
      else if (linters.includes(command)) {
        red.push(command);
        const why = missingTool(failure) ?? gistWithLog(withLog(failure.output, log), 4);
        say(
          'warn',
          `\`${command}\` fails already, so it is left out. Add it to [verify] commands once it passes.\n${indent(why)}`,
        );
      } else say('fail', `No work can land until this passes: ${await explain(request, failure, log)}`);
    }
    if (namesIn(copy.folder).length === 0) removeLogFolder(copy.folder);
    return red;
  });
}

/** A night may have begun meanwhile, so the folder of all runs stays. */
function removeLogFolder(folder: string): void {
  remove(folder);
  if (namesIn(dirname(folder)).length === 1) remove(join(dirname(folder), '.gitignore'));
}

async function tryCheck(request: ScratchRequest, { workspace, snapshot }: ScratchCopy, command: string) {
  const { config, checkout, signal, progress } = request;
  const one = { commit: await checkout.head(), snapshot, commands: [command], log: `${slug(command, 40)}.log` };
  const job = await checkJobFor(workspace.repository, config, one);
  progress?.begin(`\`${command}\` on a clean checkout`);
  const { checks, failure } = await runChecks(job, { workspace, signal, onProgress: progress?.update }).finally(
    progress?.end,
  );
  const log = join(workspace.logFolder, job.log);
  if (signal.aborted) throw new KelixError('it was interrupted.');
  if (failure && failure.stage !== 'check') throw new KelixError(await explain(request, failure, log));
  if (!failure) remove(log);
  return { failure, log, durationMs: checks[0]?.durationMs ?? 0 };
}

const explain = async ({ checkout, config }: ScratchRequest, failure: Failure, log: string): Promise<string> =>
  inBrief(await explainFailure(checkout, config, failure, log)).replaceAll('\n', '\n  ');
