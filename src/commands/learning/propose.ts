import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { PATHS } from '../../config/paths.ts';
import type { Config } from '../../config/schema.ts';
import { configSchema } from '../../config/schema.ts';
import { parseToml } from '../../config/toml.ts';
import { ignoreRuntimeMemory } from '../../memory/episodes.ts';
import { outsideCode } from '../../policy/quoted-code.ts';
import { editablePrompts, loadTemplate, promptPath } from '../../prompt/files.ts';
import { fill } from '../../prompt/template.ts';
import { scrub } from '../../secrets/secrets.ts';
import { KelixError, messageOf } from '../../util/errors.ts';
import { MB, readText, writeJson } from '../../util/files.ts';
import { oneLine, some } from '../../util/text.ts';
import type { ScratchCopy, ScratchRequest } from '../scratch-copy.ts';
import { withScratchCopy } from '../scratch-copy.ts';
import { loadMetrics } from './metrics.ts';
import type { Suggestion } from './suggestion.ts';
import { offer, takeChanges } from './suggestion.ts';

// Every other key can run a command, spend money or lift a guard, so a proposal has no say in it.
const TUNABLE = /^(memory\.|loop\.(?!plan_file|prompt_file)|agent\.(model|prime|(inactivity_)?timeout_seconds))/;
const MAY_GROW = ['verify.commands', 'verify.protect', 'security.deny_extra'];

/** The keys in which a proposed config does more than tune, or tighten. */
function overreach(before: Config, after: Config): string[] {
  const flat = (config: Config) =>
    new Map(
      Object.entries(config).flatMap(([table, keys]) =>
        Object.entries(keys).map(([key, value]): [string, unknown] => [`${table}.${key}`, value]),
      ),
    );
  const [old, now] = [flat(before), flat(after)];
  return [...new Set([...old.keys(), ...now.keys()])].filter((key) => {
    const [was, is] = [old.get(key), now.get(key)];
    // At the end of the list, so that no new check can prepare the ground for an old one.
    const grew =
      MAY_GROW.includes(key) &&
      Array.isArray(was) &&
      Array.isArray(is) &&
      isDeepStrictEqual(is.slice(0, was.length), was);
    return !isDeepStrictEqual(was, is) && !TUNABLE.test(key) && !grew && !(key === 'review.enabled' && is);
  });
}

/** Has an agent suggest one change to the prompts or the config, with a prediction to grade it by. */
export async function propose(
  request: ScratchRequest,
  diagnosisFile: string | undefined,
): Promise<Suggestion & { id: string; prediction: string }> {
  const { root, config } = request;
  const diagnosis = diagnosisFile === undefined ? '' : readText(resolve(root, diagnosisFile), MB)?.text;
  if (diagnosis === undefined)
    throw new KelixError(`the diagnosis file ${diagnosisFile} does not exist. \`kelix diagnose\` writes one.`);
  const { iterations, proposal_outcomes } = loadMetrics(root);
  const rows = [...proposal_outcomes.slice(-20), ...iterations.slice(-150).reverse()].map((row) => JSON.stringify(row));
  const prompt = fill(loadTemplate(root, 'propose'), {
    METRICS: { text: rows.join('\n'), cap: 40_000 },
    DIAGNOSIS: { text: diagnosis, cap: 30_000 },
  });

  return withScratchCopy(request, 'propose', async (copy) => {
    const { answer, tree } = await askWithPrompts(copy, prompt);
    const isConfig = (path: string) => path === PATHS.config || path === 'kelix.toml';
    const changes = await takeChanges(
      copy,
      tree,
      (path) => isConfig(path) || path.startsWith(`${PATHS.prompts}/`) || path === config.loop.prompt_file,
    );
    for (const path of changes.paths.filter(isConfig)) {
      const keys = overreach(
        config,
        proposedConfig((await copy.workspace.repository.read(changes.tree, path)) ?? '', path),
      );
      if (keys.length) throw new KelixError(`the proposal is dropped: it may not change ${some(keys)}.`, 1);
    }
    const prediction = oneLine(
      scrub(/^[*\s]*PREDICTED_IMPROVEMENT:\**(.+)/m.exec(outsideCode(answer.final))?.[1] ?? ''),
    );
    if (!prediction)
      throw new KelixError('the proposal is dropped: it has no PREDICTED_IMPROVEMENT line to grade it by.', 1);
    const { id } = copy;
    const suggestion = await offer(copy, 'propose', changes, `kelix: tune the loop\n\nPredicted: ${prediction}`);
    ignoreRuntimeMemory(root);
    const sidecar = {
      v: 1,
      proposal_id: id,
      run_id: id,
      branch: suggestion.branch,
      prediction,
      touched_files: changes.paths,
      diagnosis_file: diagnosisFile ?? '',
    };
    writeJson(join(root, PATHS.memoryFolder, `proposal-${id}.json`), sidecar);
    return { ...suggestion, id, prediction };
  });
}

/** The agent finds each prompt as it is in use. Those that it leaves alone are no part of its change. */
async function askWithPrompts({ ask, snapshot, workspace: { repository, launcher } }: ScratchCopy, prompt: string) {
  const inUse = editablePrompts().map(
    ([name]) => [promptPath(name), { bytes: Buffer.from(loadTemplate(launcher.root, name)) }] as const,
  );
  const given = await repository.commit({ parents: [snapshot], message: 'the prompts', files: new Map(inUse) });
  const { answer, tree } = await ask(prompt, given);
  const files = await repository.versionsIn(tree, await repository.changedPaths(given, tree));
  const changed = await repository.commit({ parents: [snapshot], message: 'the proposal', files });
  return { answer, tree: await repository.treeOf(changed) };
}

function proposedConfig(text: string, path: string): Config {
  try {
    return parseToml(text, path, configSchema);
  } catch (error) {
    throw new KelixError(`the proposal is dropped, since its config is not valid: ${messageOf(error)}`, 1);
  }
}
