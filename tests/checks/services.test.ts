import { expect, test } from 'vitest';
import { isRunning, project } from '../support/project.ts';

const service = (command, ready, more = '') =>
  `[[verify.services]]\ncommand = '${command}'\nready = '${ready}'\n${more}\n`;

test('services start in turn before the checks, last through all of them, and are stopped', async () => {
  const p = project({
    checks: ['test -e second && kill -0 $(cat first)', 'kill -0 $(cat first)'],
    config:
      service('sleep 0.3; sleep 600 & echo $! | tee first >>$SPY/pids', 'test -s first') +
      service('cp first second; sleep 600', 'test -e second'),
  });
  await p.expect(0, 'run');
  const pids = p.read(`${p.spy}/pids`).trim().split('\n');
  expect([pids.length, pids.filter(isRunning), p.landed('first')]).toEqual([3, [], undefined]);
  expect(p.prompt(1)).toContain('service (start it yourself');
});

test.each([
  ['is never ready', service('sleep 600', 'false', 'timeout_seconds = 1'), /was not ready after 1 s/],
  [
    'fails while something else answers',
    service('sleep 0.5; echo port in use; false', 'true'),
    /failed.*\n +port in use/,
  ],
])('a service that %s stops the start', async (_, config, said) => {
  const p = project({ checks: ['sleep 2'], config });
  expect(await p.expect(1, 'run')).toMatch(said);
  expect(p.calls()).toEqual([]);
});
