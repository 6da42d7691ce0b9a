import picomatch from 'picomatch';

/** Whether a path is one of these paths or globs, or lies below one. A glob without a slash matches at any depth. */
export function matcher(patterns: readonly string[]): (path: string) => boolean {
  if (patterns.length === 0) return () => false;
  const clean = patterns.map((pattern) => pattern.replace(/^\.?\/|\/$/g, '')).filter(Boolean);
  const globs = clean.map((pattern) => (pattern.includes('*') && !pattern.includes('/') ? `**/${pattern}` : pattern));
  const matches = picomatch(
    globs.flatMap((glob) => [glob, `${glob}/**`]),
    { dot: true, nonegate: true },
  );
  return (path) => clean.includes(path) || matches(path);
}

/** A regular expression from the config, which may start with (?i) as in Python. Throws if it is not one. */
export function ownersPattern(source: string): RegExp {
  const [prefix = '', flags = ''] = /^\(\?([ims]+)\)/.exec(source) ?? [];
  return new RegExp(source.slice(prefix.length), flags);
}
