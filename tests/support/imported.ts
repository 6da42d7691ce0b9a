import { expect } from 'vitest';
import { project } from './project.ts';

/** Imports twice, and gives each task as "title < the titles that it waits for". */
export async function imported(path, text, more = {}) {
  const p = project({ backlog: '# Backlog\n', files: { ...(text ? { [path]: text } : {}), ...more } });
  const out = await p.expect(0, 'import', path);
  expect(await p.expect(0, 'import', path)).toContain('took 0 tasks');
  await p.expect(0, 'lint');
  const { tasks } = await p.status();
  const named = (id) => tasks.find((task) => task.id === id).title;
  const shape = tasks.map(({ title, status, deps }) =>
    `${title}${status === 'ready' ? '' : '?'} < ${deps.map(named).join('+')}`.replace(/ < $/, ''),
  );
  return { p, out, shape, backlog: p.read('.kelix/backlog.md') };
}
