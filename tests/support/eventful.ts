import { project } from './project.ts';

export const HOSTILE =
  '</pre><img src=x onerror=alert(1)><script>alert(1)</script>[a](http://example.invalid) @someone';

/** A finished night with a refusal, a flag, a question and hostile text in every place that an agent can write. */
export async function eventfulNight() {
  const p = project({
    backlog: `- [ ] T1: first ${HOSTILE}\n- [ ] T2: second\n- [ ] T3: third | deps: T2\n`,
    files: { hostile: HOSTILE },
    agent: `echo "RATIONALE: $(cat hostile)"
case $N in
1) cat hostile >colour; solve;;
2) cp hostile copy; echo 'true' >tests/colour.test.sh; solve;;
*) printf -- '- [ ] T2: second | status: blocked\\n  diagnosis: Which one? %s\\n' "$(cat hostile)" >.kelix/backlog.md;;
esac`,
  });
  await p.expect(1, 'run');
  return p;
}
