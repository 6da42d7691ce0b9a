import { HOSTILE } from './eventful.ts';
import { project, todo } from './project.ts';

const AGENT = `case $KELIX_PURPOSE-$ID in
review-T2) echo "HARMLESS: age.js:6 only a hint $(cat hostile)"; echo 'VERDICT: approve';;
review-T3) mkdir $SPY/wrote && echo 'echo "FAIL: expected 15"; exit 1' >tests/wrong.test.sh; echo 'VERDICT: approve';;
review-*) echo 'VERDICT: approve';;
*-T2) printf 'function mayEnter(age) {\\n  return age >= 18;\\n}\\n\\nfunction cacheSize(n) {\\n  return n * 2;\\n}\\n' >age.js; claim;;
*) echo words >$ID.md; claim; [ ! -e tests/wrong.test.sh ] || echo "disputed: no such rule $(cat hostile)";;
esac`;

/** A finished night: T1 is clear, T2 has a survivor and a harmless one, and T3 disputes the reviewer's test. */
export async function judgedNight() {
  const p = project({
    backlog: todo('T1', 'T2', 'T3'),
    files: { hostile: HOSTILE },
    agent: AGENT,
    config: `[review]\ntests = true\n[notify]\ncommand = 'cat >>"$SPY/notices"'`,
  });
  return { p, out: await p.expect(0, 'run') };
}
