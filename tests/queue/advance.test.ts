import fc from 'fast-check';
import { expect, test } from 'vitest';
import { advance } from '../../src/queue/advance.ts';
import { emptyQueue } from '../../src/queue/stack.ts';
import { facts, GREEN, proofFacts, RED } from '../support/facts.ts';

const moves = fc.array(
  fc.oneof(
    { weight: 3, arbitrary: fc.record({ move: fc.constant('submit'), needsReview: fc.boolean() }) },
    // Any result that is under way, and now and then one that was delivered before.
    {
      weight: 12,
      arbitrary: fc.record({ move: fc.constant('answer'), which: fc.nat(), luck: fc.nat(4), again: fc.nat(5) }),
    },
    { weight: 2, arbitrary: fc.constant({ move: 'owner' }) },
  ),
  { maxLength: 60, size: 'max' },
);

const TESTS = [{ path: 'review.test.js' }];
const MUTANTS = { mutants: [{ id: 'm', path: 'src/a.js' }], files: [], shortened: [], sensitive: [], ownTests: [] };

/** Stands in for the driver and the owner. It knows for itself what the tip is and which commits have passed. */
function world(parallel) {
  let state = emptyQueue('base', parallel);
  let made = 0;
  const seen = { tip: 'base', stopped: false, green: new Set(), approved: new Set(), wanted: new Map(), ends: [] };
  const [reviewedOn, lastOn, tips] = [new Map(), new Map(), new Set()];
  const [withTests, shapes] = [new Set(), new Map()];
  const underWay = [];
  const placements = new Map();
  const hasLanded = (id) => seen.ends.some((end) => end.id === id && end.type === 'land');
  /** The entries whose work is in a commit, and has not landed. */
  const unlandedIn = (commit) => {
    const { id, on } = placements.get(commit) ?? {};
    return id ? [id, ...unlandedIn(on)].filter((one) => !hasLanded(one)) : [];
  };
  const feed = (event) => {
    const before = structuredClone(state);
    const next = advance(state, event);
    expect(state).toEqual(before);
    state = next.state;
    for (const action of next.actions) carryOut(action);
    const checking = state.entries.filter(({ running }) => running?.some(({ name }) => name === 'candidate'));
    expect(checking.length).toBeLessThanOrEqual(parallel);
  };
  const carryOut = (action) => {
    tips.add(seen.tip);
    if (action.type === 'land') land(action);
    if (action.type === 'place') lastOn.set(action.id, action.on);
    if (action.type === 'review') review(action);
    // Nobody is blamed for a commit below it that never landed.
    if (action.refusal?.reason === 'rejected') expect(unlandedIn(reviewedOn.get(action.id))).toEqual([]);
    else if (action.type === 'refuse' && !seen.stopped) expect(tips).toContain(lastOn.get(action.id));
    if (['land', 'refuse'].includes(action.type)) seen.ends.push(action);
    else if (action.type !== 'cancel') underWay.push({ action });
  };
  const review = ({ id, commit }) => {
    expect([seen.green.has(commit), seen.approved.has(id)]).toEqual([true, false]);
    // A second review is paid for only if work that the first one saw below it is gone.
    if (reviewedOn.has(id))
      expect(unlandedIn(lastOn.get(id))).not.toEqual(expect.arrayContaining(unlandedIn(reviewedOn.get(id))));
    reviewedOn.set(id, lastOn.get(id));
  };
  const land = ({ id, placement }) => {
    expect([placement.parent, seen.green.has(placement.commit), seen.stopped]).toEqual([seen.tip, true, false]);
    if (seen.wanted.get(id)) expect(seen.approved).toContain(id);
    if (!withTests.has(id)) expect(shapes.get(placement.commit).added).toEqual([]);
    seen.tip = placement.commit;
  };
  const results = {
    check({ id, commit, round, job }, isGood) {
      if (isGood && round === 'candidate') seen.green.add(job.commit);
      return { type: 'checked', id, commit, round, report: isGood ? GREEN : RED };
    },
    review({ id }, isGood) {
      if (isGood) seen.approved.add(id);
      if (isGood && id % 2) withTests.add(id);
      const verdict = isGood ? { kind: id % 3 ? 'approved' : 'step' } : { kind: 'refused', reason: 'rejected' };
      return { type: 'reviewed', id, review: { ...verdict, tests: id % 2 ? TESTS : [] } };
    },
    place({ id, on, shape }, isGood) {
      if (!isGood) return { type: 'conflicted', id, on, refusal: { kind: 'conflict', reason: 'no' } };
      const commit = `commit ${++made}`;
      const known = facts({
        needsReview: seen.wanted.get(id),
        proof: made % 2 ? proofFacts() : undefined,
        mutants: MUTANTS,
        testCommands: [],
        shape,
      });
      shapes.set(commit, shape);
      placements.set(commit, { id, on });
      return {
        type: 'placed',
        id,
        placement: {
          commit,
          parent: on,
          facts: { ...known, job: { commit, log: '', commands: [], known: [] } },
          finishes: [],
        },
      };
    },
  };
  const answer = ({ which = 0, luck = 1, again = 1 }) => {
    const at = which % underWay.length;
    const job = underWay[at];
    if (!job) return;
    job.result ??= results[job.action.type](job.action, luck > 0);
    if (again > 0) underWay.splice(at, 1);
    feed(job.result);
  };
  const play = (one) => {
    if (one.move === 'answer') return answer(one);
    if (one.move === 'submit') {
      seen.wanted.set(seen.wanted.size + 1, one.needsReview);
      return feed({ type: 'submitted', id: seen.wanted.size });
    }
    if (one.move === 'owner') seen.tip = `owner ${++made}`;
    else seen.stopped = true;
    feed(one.move === 'owner' ? { type: 'ownerMoved', tip: seen.tip } : { type: 'stopped' });
  };
  const finish = () => {
    for (let turns = 0; underWay.length && turns < 5000; turns++) answer({});
    expect(state.entries).toEqual([]);
    expect(seen.ends.map(({ id }) => id).sort((a, b) => a - b)).toEqual([...seen.wanted.keys()]);
    return seen.ends;
  };
  return { play, finish };
}

const slots = fc.constantFrom(1, 2, 4);

function endsOf(list, parallel) {
  const { play, finish } = world(parallel);
  for (const one of list) play(one);
  return finish();
}

test('in any order of events, a commit lands only if it passed and its parent is the tip, and each entry ends once', () => {
  const kinds = new Set();
  fc.assert(
    fc.property(moves, slots, (list, parallel) => {
      for (const end of endsOf(list, parallel)) kinds.add(end.refusal?.kind ?? 'landed');
    }),
    { seed: 1, numRuns: 300 },
  );
  expect([...kinds].sort()).toEqual(['conflict', 'landed', 'refused']);
});

test('nothing lands after a stop, whenever it comes', () => {
  const stopped = fc.property(
    moves,
    slots,
    fc.nat(60),
    (list, parallel, at) => void endsOf(list.toSpliced(at, 0, { move: 'stop' }), parallel),
  );
  fc.assert(stopped, { seed: 2, numRuns: 200 });
});

test('honest work always lands, however often the owner moves the branch', () => {
  const landed = (list, parallel) =>
    endsOf(
      list.map((one) => ({ ...one, luck: 1 })),
      parallel,
    ).every(({ type }) => type === 'land');
  fc.assert(fc.property(moves, slots, landed), { seed: 3, numRuns: 200 });
});
