import { readCommits } from '../../branch/trailers.ts';
import type { Ci, Comment, PullState, Review } from '../../forge/forge.ts';
import { some } from '../../util/text.ts';
import { fetchBase } from './base.ts';
import { hasCi } from './ci.ts';
import type { Pass } from './context.ts';
import type { PullMark } from './pull-mark.ts';

interface Facts {
  pull: PullState;
  head: string;
  verdict: PullMark['verdict'];
  ci: Ci;
  /** CI has answered for an earlier commit of it. */
  hadCi: boolean;
  review: Review;
  unjudged: Comment[];
}

/** CI that shows nowhere in the repository has this long to speak up. */
const FIRST_WORD_MS = 120_000;

/** Gives where the pull request stands now. One that `isBehind` lacks only the base's newest commit. */
export async function mergeIfClear(
  pass: Pass,
  facts: Facts,
): Promise<{ stage: 'open' | 'merged'; text?: string; isBehind?: boolean }> {
  const { settings, forge, halt } = pass;
  const { pull, head, verdict } = facts;
  if (settings.config.auto.merge !== 'clear' || verdict !== 'clear' || halt.end) return { stage: 'open' };
  const text = await obstacleTo(pass, facts);
  if (text) return { stage: 'open', text };
  await fetchBase(pass);
  if (!(await settings.checkout.isAncestor(pass.base.commit, head))) return { stage: 'open', isBehind: true };
  const refusal = await forge.merge(pull, { commit: head, message: await trailersOf(pass, head) });
  if (refusal) return { stage: 'open', text: `The forge refuses to merge it: ${refusal}` };
  await fetchBase(pass);
  return { stage: 'merged' };
}

async function obstacleTo(pass: Pass, { pull, ci, hadCi, review, unjudged }: Facts): Promise<string | undefined> {
  if (pull.isDraft) return 'It is a draft, so it is not merged';
  const objectors = unjudged.map(({ author }) => author);
  for (const user of review.objectors) if ((await pass.forge.mayWrite(user)) !== false) objectors.push(user);
  if (objectors.length) return `It is not merged while ${some([...new Set(objectors)])} asks for changes`;
  if (ci === 'red') return `Its CI is red, which may be the fault of ${pass.base.branch}, so it is not merged`;
  const isAwaited = ci === 'none' && (hadCi || Date.now() - pull.openedAt < FIRST_WORD_MS || (await hasCi(pass)));
  return ci === 'pending' || isAwaited ? 'It is merged once its CI is green' : undefined;
}

/** They tell any checkout that the task is done, also after a squash. */
async function trailersOf({ settings: { checkout }, base }: Pass, head: string): Promise<string> {
  const commits = await readCommits(checkout, [`${base.commit}..${head}`, '--']);
  const finishing = commits.find(({ finishes }) => finishes.length)?.id ?? head;
  const { text } = await checkout.git(['log', '-1', '--no-show-signature', '--format=%B', finishing]);
  return (text.match(/^Kelix-[\w-]+: .*/gm) ?? []).join('\n');
}
