import { isAllDropped } from '../branch/standing.ts';
import type { RunView } from './view.ts';

type Ci = 'green' | 'red' | 'pending' | 'none';

/** What the forge has just said of some pull requests, by their addresses. */
export type PullNews = Map<string, { state: 'open' | 'closed' | 'merged'; ci?: Ci }>;

export const describeCi = (ci: Ci): string => (ci === 'none' ? 'no CI result' : `CI ${ci}`);

/** The pull requests that were opened, each with what it is for and how it stands. */
export function pullsOf({ state, standing }: RunView, news?: PullNews) {
  return state.pulls.map(({ url, number, pushes, merged, isClosed }) => {
    const { task, iterations = [] } = pushes.at(-1) ?? {};
    const id = task ? state.landings.get(iterations.at(-1) ?? 0)?.task.id : undefined;
    const isMerged = merged || iterations.every((iteration) => standing.landings.get(iteration) === 'merged');
    const told = news?.get(url);
    const now = isMerged ? 'merged' : (told?.state ?? (isClosed ? 'closed' : undefined));
    const isDropped = now !== 'merged' && isAllDropped(standing, iterations);
    const words = [id ?? 'the whole run', isDropped && 'dropped', now, told?.ci && describeCi(told.ci)];
    return { url, number, task: id, state: now, ci: told?.ci, what: words.filter(Boolean).join(', ') };
  });
}
