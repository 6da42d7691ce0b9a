import { posix } from 'node:path';
import * as toml from 'smol-toml';

/** A file that holds both code and tests, or their settings. */
export interface Mixed {
  kind: 'test' | 'config';
  testsOf(text: string): string;
  /** One version of the file, with the tests of another. */
  join(code: string, tests: string): string;
}

type Table = Record<string, unknown>;
interface Format {
  parse(text: string): Table;
  stringify(table: Table): string;
}

const json: Format = { parse: JSON.parse, stringify: (table) => `${JSON.stringify(table, null, 2)}\n` };

const RUST_TESTS = /^#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub )?mod \w+ \{\r?\n(?:.*\r?\n)*?\}\r?\n?/gm;

const rust: Mixed = {
  kind: 'test',
  testsOf: (text) => (text.match(RUST_TESTS) ?? []).join('\n'),
  join: (code, tests) => `${`${code.replace(RUST_TESTS, '').trimEnd()}\n\n${rust.testsOf(tests)}`.trim()}\n`,
};

const MANIFESTS = new Map([
  ['package.json', settings(json, ['jest', 'mocha', 'ava', 'tap', 'nyc', 'c8', 'xo', 'eslintConfig', 'workspaces'])],
  [
    'pyproject.toml',
    settings(
      toml,
      ['pytest', 'coverage', 'ruff', 'mypy', 'pyright'].map((name) => `tool.${name}`),
    ),
  ],
  ['Cargo.toml', settings(toml, ['test', 'lib.test', 'lib.doctest', 'lib.harness', 'package.autotests', 'lints'])],
]);

export const mixedFile = (path: string): Mixed | undefined =>
  path.endsWith('.rs') ? rust : MANIFESTS.get(posix.basename(path));

/** A manifest in which these keys are the test settings. */
function settings(format: Format, keys: string[]): Mixed {
  const parse = (text: string): Table => {
    try {
      return { ...format.parse(text) };
    } catch {
      return {};
    }
  };
  const paths = keys.map((key) => key.split('.'));
  return {
    kind: 'config',
    testsOf: (text) => JSON.stringify(paths.map((path) => valueAt(parse(text), path))),
    join: (code, tests) =>
      format.stringify(paths.reduce((table, path) => withValue(table, path, valueAt(parse(tests), path)), parse(code))),
  };
}

const valueAt = (table: Table, path: string[]): unknown =>
  path.reduce<unknown>((value, key) => (value as Table | undefined)?.[key], table);

function withValue(table: Table, [key = '', ...rest]: string[], value: unknown): Table {
  if (valueAt(table, [key, ...rest]) === value) return table;
  if (rest.length) return { ...table, [key]: withValue({ ...(table[key] as Table) }, rest, value) };
  const { [key]: _, ...others } = table;
  return value === undefined ? others : { ...table, [key]: value };
}
