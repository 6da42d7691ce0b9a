import { project } from './project.ts';

/** A project whose main is pushed to a bare repository. */
export function withRemote(options) {
  const p = project(options);
  const origin = `${p.scratch}/origin`;
  p.git('init', '-q', '--bare', origin);
  p.git('remote', 'add', 'origin', origin);
  p.git('push', '-qu', 'origin', 'main');
  const there = (...args) => p.git('-C', origin, ...args);
  const heads = () =>
    there('for-each-ref', '--format=%(refname:short)', 'refs/heads/kelix').split('\n').filter(Boolean);
  return { p, origin, there, heads };
}

/** A stand-in for `gh` that numbers its pull requests, and answers from $SPY/pull-<number>. */
export function onGitHub(options) {
  const { p, origin } = withRemote(options);
  p.git('remote', 'set-url', 'origin', 'git@github.com:owner/name.git');
  p.git('config', `url.${origin}.insteadOf`, 'git@github.com:owner/name.git');
  p.install(
    'gh',
    `cat >/dev/null; case "$1 $2" in
"pr list") echo '[]';;
"pr create") echo >>$SPY/opened; echo https://github.com/owner/name/pull/$(wc -l <$SPY/opened);;
api*) cat $SPY/pull-$(basename $2) 2>/dev/null || echo '{}';;
esac`,
  );
  return p;
}
