import { ciOf, type Pull } from '../../forge/forge.ts';
import { remoteOf } from '../../forge/remote.ts';
import { openProject } from '../../project/project.ts';
import { type PullNews, pullsOf } from '../../report/pulls.ts';
import { loadView, type View } from '../../report/view.ts';
import { hasEnded } from '../../state/auto.ts';
import { KelixError } from '../../util/errors.ts';

const PATIENCE_MS = 5000;

/** The view for `kelix status`, with the forge's word on the pull requests that may be open. It writes nothing. */
export async function loadStatus(root: string, runId?: string): Promise<View> {
  const view = await loadView(root, { runId });
  const { run, auto } = view;
  const pulls: Pull[] = [
    ...(run?.standing.run === 'open' ? pullsOf(run).filter(({ state }) => state !== 'merged') : []),
    ...(auto?.state.tasks ?? []).flatMap((one) => (!hasEnded(one) && one.pull) || []),
  ];
  if (pulls.length === 0) return view;
  try {
    return { ...view, news: await askForge(view, pulls) };
  } catch (error) {
    if (!(error instanceof KelixError)) throw error;
    return { ...view, noNews: error.message };
  }
}

async function askForge({ root, run, auto }: View, pulls: Pull[]): Promise<PullNews> {
  const { openForge } = await import('../../forge/find-forge.ts');
  const project = run?.project ?? (await openProject(root));
  const remote = remoteOf(project.checkout, '', run?.state.pulls.at(-1)?.remote ?? auto?.state.remote);
  const forge = await openForge(project, remote, AbortSignal.timeout(PATIENCE_MS + 500 * pulls.length));
  const news: PullNews = new Map();
  for (const pull of pulls) {
    const { state, commit } = await forge.stateOf(pull);
    news.set(pull.url, { state, ci: state === 'open' ? ciOf(await forge.checks(commit)) : undefined });
  }
  return news;
}
