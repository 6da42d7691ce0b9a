import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { inspect } from 'node:util';
import { kelixStep, ownerStep, TASKS, world } from './steps.ts';

const lines = (text) => text.split('\n').filter(Boolean);
const fileOf = (task) => `out/${task}`;
const tipsOf = (text) => new Map(lines(text).map((line) => line.split(' ')));

/** All that the model knows comes from here: git, the owner's backlog file, the agent's calls and `status --json`. */
async function look(w) {
  const heads = ['for-each-ref', '--format=%(refname:lstrip=2) %(objectname)', 'refs/heads'];
  const local = tipsOf(w.git(...heads));
  const isNew = (name) => name.startsWith('kelix/run-') && !w.runs.some((run) => run.name === name);
  w.runs = [
    ...w.runs.filter(({ name }) => local.has(name)),
    ...[...local.keys()].filter(isNew).map((name) => ({ name })),
  ];
  const branches = [...w.runs.toReversed(), w.base];
  const work = ({ name }) => lines(w.git('ls-tree', '-r', '--name-only', local.get(name), 'out', 'mine'));
  const objects = lines(w.git('rev-list', '--objects', '--all')).map((line) => line.split(' '));
  const status = await w.start(['status', '--json']).ended;
  return {
    local,
    remote: tipsOf(w.git('-C', w.origin, ...heads)),
    run: w.runs.at(-1),
    /** The files of tasks and of the owner on each branch's tip. */
    files: new Map(branches.map((branch) => [branch, work(branch)])),
    /** Their blobs that any ref leads to, each with its path. */
    blobs: new Map(objects.filter(([, path]) => /^(out|mine)\//.test(path ?? ''))),
    ticked: TASKS.filter((task) => w.read('.kelix/backlog.md').includes(`[x] ${task}:`)),
    calls: w.calls(),
    status,
    tasks: status.code === 0 ? JSON.parse(status.stdout).tasks : [],
  };
}

const isOn = (seen, branch, file) => seen.files.get(branch)?.includes(file) ?? false;
const isOnAny = (seen, file) => [...seen.files.values()].flat().includes(file);
const withStatus = (seen, status) => seen.tasks.filter((task) => task.status === status).map(({ id }) => id);

/** What a look at the repository cannot tell, and which explains each exception. */
class Memory {
  /** The branch that each file was made on. A run that only inherited a file from the base does not answer for it. */
  home = new Map();
  /** Files that the owner has reset or reverted away. */
  discarded = new Set();
  /** Tasks whose tick the owner has taken out of their own backlog. */
  unticked = new Set();
  /** Tasks that a killed run landed, but did not get onto its branch. */
  lagging = new Set();

  noteArrivals({ before, after }) {
    const isNew = (file) => !isOnAny(before, file) || this.discarded.has(file);
    for (const [branch, files] of [...after.files].toReversed())
      for (const file of files.filter((file) => !isOn(before, branch, file) && isNew(file))) {
        this.home.set(file, branch);
        this.discarded.delete(file);
      }
    for (const task of after.ticked) this.unticked.delete(task);
  }

  noteOwner({ w, before, after }) {
    for (const [branch, files] of before.files)
      for (const file of files)
        if (![branch, w.base, this.home.get(file)].some((place) => isOn(after, place, file))) this.discarded.add(file);
    for (const task of before.ticked) if (!after.ticked.includes(task)) this.unticked.add(task);
  }

  noteKelix({ step, command, code, after }) {
    const missing = withStatus(after, 'done').filter((task) => !isOnAny(after, fileOf(task)));
    const tookUpRun = command === 'run' ? code !== 2 : code === 0 && !step.away && !/retry|clean/.test(command);
    if (command === 'run' && code === null) this.lagging = new Set(missing);
    else if (tookUpRun) this.lagging.clear();
  }

  ownWork = (seen) => (seen.files.get(seen.run) ?? []).filter((file) => this.home.get(file) === seen.run);

  isFinished = (w, seen, task) =>
    this.ownWork(seen).includes(fileOf(task)) || (isOn(seen, w.base, fileOf(task)) && !this.unticked.has(task));
}

function isGreen(w, repository, commit) {
  const cwd = fs.mkdtempSync(`${w.scratch}/tree-`);
  w.git('-C', repository, 'archive', '-o', `${cwd}.tar`, commit);
  return spawnSync('sh', ['-c', `tar xf ${cwd}.tar && sh verify.sh`], { cwd, env: w.env }).status === 0;
}

function unclearEnd(name, { code, out }, codes) {
  if (/KELIX_DEBUG|\n\s+at .*:\d+:\d+/.test(out)) return [`${name} crashed: ${out}`];
  return codes.includes(code) && (code === null || out.trim()) ? [] : [`${name} ended with ${code}: ${out}`];
}

function lostWork({ memory, before, after }) {
  return [...before.blobs]
    .filter(([blob, file]) => !after.blobs.has(blob) && !memory.discarded.has(file))
    .map(([, file]) => `${file} has lost its last ref`);
}

function leftOutOfMerge({ w, memory, step, command, code, before, after }) {
  if (command !== 'merge' || code !== 0 || step.away) return [];
  return memory
    .ownWork(before)
    .filter((file) => !isOn(after, w.base, file))
    .map((file) => `${file} was on the run branch, and the merge left it out`);
}

function turnedRed({ w, before, after }) {
  const red = (side, repository) =>
    [...after[side]]
      .map(([name, tip]) => ({ name, tip, old: before[side].get(name) }))
      .filter(({ tip, old }) => tip !== old && !isGreen(w, repository, tip) && (!old || isGreen(w, repository, old)))
      .map(({ name }) => `the ${side} branch ${name} has turned red`);
  const faults = [...red('local', w.root), ...red('remote', w.origin)];
  return faults.length && isGreen(w, w.root, before.local.get(w.base.name)) ? faults : [];
}

/** Work that conflicts with the base is for an agent to do anew. */
function paidTwice({ w, memory, before, after }) {
  const tips = [w.base.name, before.run?.name].map((name) => before.local.get(name));
  const conflicts = (task) =>
    !isOn(before, w.base, fileOf(task)) &&
    spawnSync('git', ['merge-tree', '--write-tree', ...tips], { cwd: w.root }).status === 1;
  return after.calls
    .slice(before.calls.length)
    .filter((task) => memory.isFinished(w, before, task) && !conflicts(task))
    .map((task) => `the agent was called for ${task}, which was finished`);
}

function wrongStatus({ w, memory, after }) {
  return after.tasks.flatMap(({ id, status }) => {
    if (status !== 'done') return memory.isFinished(w, after, id) ? [`${id} is ${status}, but its work is there`] : [];
    const mayBeDone = isOnAny(after, fileOf(id)) || after.ticked.includes(id) || memory.lagging.has(id);
    return mayBeDone ? [] : [`${id} is done, but its work is on no branch`];
  });
}

/** Takes one step, and returns what was printed, what is to be seen now, and the promises that were broken. */
async function take(w, memory, step, before) {
  const { code, out } = step.kelix ? await kelixStep(w, step) : { code: 0, out: ownerStep(w, step) };
  const after = await look(w);
  const turn = { w, memory, step, command: step.kelix?.split(' ')[0], code, before, after };
  const faults = unclearEnd('status', after.status, [0]);
  if (step.kelix) {
    faults.push(...unclearEnd(turn.command, { code, out }, step.kill || step.killAtMove ? [0, 1, 2, null] : [0, 1, 2]));
    faults.push(...[lostWork, leftOutOfMerge, turnedRed, paidTwice].flatMap((check) => check(turn)));
    memory.noteKelix(turn);
  } else memory.noteOwner(turn);
  memory.noteArrivals(turn);
  const end = code === null ? 'killed' : `exit ${code}`;
  // The advice after a run says nothing about what happened.
  const printed = step.kelix ? `${out.replace(/\nNext\n.*/s, '')}\n(${end})` : out;
  return { printed, after, faults: [...faults, ...wrongStatus(turn)] };
}

/** What there is to aim a step at. */
function targets(w, seen) {
  const onBase = (task) => isOn(seen, w.base, fileOf(task));
  const unmerged = TASKS.filter((task) => !onBase(task));
  const count = (range) => (seen.run ? Number(w.git('rev-list', '--count', range)) : 0);
  return {
    hasRun: seen.run !== undefined,
    ahead: count(`${w.base.name}..${seen.run?.name}`),
    behind: count(`${seen.run?.name}..${w.base.name}`),
    landed: unmerged.filter((task) => isOn(seen, seen.run, fileOf(task))),
    pushed: unmerged.filter((task) => [...seen.remote.keys()].some((name) => name.includes(`task-${task}-`))),
    ready: withStatus(seen, 'ready'),
    blocked: withStatus(seen, 'blocked'),
  };
}

const show = (step) => inspect(step, { breakLength: Number.POSITIVE_INFINITY });

/**
 * Takes the steps in a new project, and throws at the first that breaks a promise. steps.ts says what a step can be.
 * A function in its place is given the `targets`, and returns the step. Returns the project, for further assertions.
 */
export async function replay(steps) {
  const [w, memory, taken, story] = [world(), new Memory(), [], []];
  let seen = await look(w);
  for (const next of steps) {
    const step = typeof next === 'function' ? next(targets(w, seen)) : next;
    taken.push(step);
    const { printed, after, faults } = await take(w, memory, step, seen).catch((error) => ({ faults: [error.stack] }));
    const statuses = after?.tasks.map(({ id, status }) => `${id} ${status}`).join(', ');
    story.push(
      `${taken.length}. ${show(step)}`,
      ...lines(`${printed ?? ''}\n=> ${statuses}`).map((line) => `     ${line}`),
    );
    if (faults.length) {
      const graph = w.git('log', '--all', '--graph', '--format=%h%d %s');
      const again = `await replay([\n${taken.map((step) => `  ${show(step)},\n`).join('')}]);`;
      throw new Error([faults.join('\n'), story.join('\n'), graph, again].join('\n\n'));
    }
    seen = after;
  }
  return w;
}
