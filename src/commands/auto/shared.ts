import { fetchPushed, refsOn, replaceRef } from '../../forge/remote.ts';
import { sharedSchema } from '../../state/auto.ts';
import { messageOf } from '../../util/errors.ts';
import { parseJson } from '../../util/files.ts';
import { hash, oneLine } from '../../util/text.ts';
import type { Auto } from './context.ts';

// The day's spending, and the waits that no comment tells of, lie in one ref of the remote. It is no branch.

const FILE = 'auto.json';

const refOf = ({ settings: { checkout } }: Auto) => `refs/kelix/auto${checkout.prefix && `-${hash(checkout.prefix)}`}`;

async function readShared(auto: Auto) {
  const { checkout } = auto.settings;
  const ref = refOf(auto);
  const commit = (await refsOn(checkout, auto.remote, [ref])).get(ref);
  if (!commit) return undefined;
  if (!(await checkout.resolve(`${commit}^{commit}`))) await fetchPushed(checkout, auto.remote, ref);
  return sharedSchema.safeParse(parseJson(await checkout.read(commit, FILE))).data;
}

/** The newer of the two takes the other's place. Nothing is pushed for an owner who has no use for it. */
export async function exchangeShared(auto: Auto): Promise<void> {
  const { settings, tracking, dailyMs } = auto;
  const { checkout, budget } = settings;
  const [ours, theirs] = [tracking.state.shared, await readShared(auto)];
  if (theirs && theirs.at > ours.at) return tracking.save({ shared: theirs });
  const isCapped = (budget.cost ?? budget.tokens ?? dailyMs) !== undefined;
  const hasWaits = Object.keys({ ...theirs?.waits, ...ours.waits }).length > 0;
  if (ours.at === (theirs?.at ?? 0) || !(isCapped || hasWaits)) return;
  const files = new Map([[FILE, { bytes: Buffer.from(JSON.stringify(ours)) }]]);
  const commit = await checkout.commit({ parents: [], message: 'kelix auto: what a later pass must know', files });
  // This disk has it too, so a remote that refuses the ref stops nothing.
  await replaceRef(checkout, auto.remote, refOf(auto), commit).catch((error) =>
    auto.warn(`A pass on another machine will not know what this one has spent: ${oneLine(messageOf(error), 300)}`),
  );
}
