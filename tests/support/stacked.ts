import { numbered, project } from './project.ts';

// A commit is named by the tasks that it holds, as "T1T2". Its check waits for `release(name)` if `held` lists it.
const CHECK = `name=$(ls out 2>/dev/null | tr -d '\\n')
echo "$name $KELIX_SLOT $(git rev-parse HEAD)" >>"$SPY/checked"; echo $$ >"$SPY/pid-$name"; touch "$SPY/at-$name"
case " $HELD " in *" $name "*) [ -z "$name" ] || until [ -e "$SPY/go-$name" ]; do sleep 0.05; done;; esac
`;

/** Each task's agent ends once the one before it is being checked, so the queue's order is known. */
export function stacked({ tasks = 3, held = [], agent = 'solve', check = 'sh verify.sh', config = '', ...more }) {
  const wait =
    'n=$(echo $ID | tr -d T); [ $n = 1 ] || until ls $SPY/at-*T$((n - 1)) >/dev/null 2>&1; do sleep 0.05; done';
  const p = project({
    backlog: numbered(tasks),
    checks: ['sh note.sh', check],
    agent: `${wait}; ${agent}`,
    ...more,
    config: `[verify]\nparallel = ${tasks}\n${config}`,
    files: { 'note.sh': CHECK, ...more.files },
    env: { HELD: held.join(' '), ...more.env },
  });
  return Object.assign(p, {
    fleet: () => p.start(['fleet', '--agents', String(tasks)]),
    checked: () =>
      p
        .read(`${p.spy}/checked`)
        .split('\n')
        .filter(Boolean)
        .map((line) => line.split(' ')),
  });
}
