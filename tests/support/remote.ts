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
