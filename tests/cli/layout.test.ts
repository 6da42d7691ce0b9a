import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

test('imports point down the table in docs/architecture.md', () => {
  const order = [...readFileSync('docs/architecture.md', 'utf8').matchAll(/^\| `(\w+)\/` \| (?!Job)/gm)].map(
    ([, folder]) => folder,
  );
  expect(order.toSorted()).toEqual(readdirSync('src').sort());
  const rank = (path) => order.indexOf(path.split('/')[0]);
  const files = readdirSync('src', { recursive: true }).filter((file) => file.endsWith('.ts'));
  const upward = files.flatMap((file) =>
    [...readFileSync(join('src', file), 'utf8').matchAll(/'(\.\.?\/[^']+\.ts)'/g)]
      .filter(([, target]) => rank(join(dirname(file), target)) < rank(file))
      .map(([, target]) => `${file} imports ${target}`),
  );
  expect(upward).toEqual([]);
});
