import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { chooseMutants, type Mutant } from '../../src/evidence/mutants/choose.ts';
import { languageOf } from '../../src/evidence/mutants/grammars.ts';
import { countErrors } from '../../src/evidence/mutants/parse.ts';

const apply = (after: string, { start, end, text }: Mutant) => after.slice(0, start) + text + after.slice(end);
const choose = (path: string, before: string, after: string) => chooseMutants([{ path, before, after }], 100);

/** Each mutated line, in the order of the file. */
async function mutated(path: string, before: string, after: string) {
  const { mutants } = await choose(path, before, after);
  return mutants
    .toSorted((a, b) => a.line - b.line)
    .map((mutant) => apply(after, mutant).split('\n')[mutant.line - 1]?.trim());
}

/** A file's lines. Those with a mutant have it beside them. */
const SAMPLES: Record<string, (string | [string, string])[]> = {
  'a.jsx': [
    'function f(a) {',
    ['  if (a.n > 1) {', 'if (!(a.n > 1)) {'],
    ["    throw new Error('no ' + (a.n + 1));", '{}'],
    '  }',
    ['  if (a.ok) return true;', 'if (a.ok) return false;'],
    "  const name = a.first + ' ' + a.last;",
    ['  const sum = a.n + a.m;', 'const sum = a.n - a.m;'],
    ['  const pages = 3;', 'const pages = 2;'],
    ['  return <b>{name}</b>;', 'return null;'],
    '}',
  ],
  'a.ts': [
    'type Size = 1 | 2;',
    'async function f(a: A): Promise<B> {',
    ['  await save(a);', '{}'],
    ['  return a.b;', 'return null as never;'],
    '}',
  ],
  'a.tsx': [['const F = (a: A) => <b>{a.name}</b>;', 'const F = (a: A) => null as never;']],
  'a.py': [
    'def f(a):',
    '    """Says 1 + 1."""',
    '    b = load(a)',
    ['    c = a not in b', 'c = a in b'],
    ['    if a is None:', 'if (not (a is None)):'],
    ['        b = other()', 'pass'],
    ['    return b', 'return None'],
    'def g():',
    ['    raise NotImplementedError', 'pass'],
  ],
  'a.go': [
    'package a',
    'func f(a int) (int, error) {',
    '\tb, err := g(a)',
    '\tdefer b.Close()',
    ['\tif err != nil {', 'if !(err != nil) {'],
    ['\t\treturn 0, err', 'return 0, func() (_ error) { if false { return err }; return }()'],
    '\t}',
    ['\tb.n++', 'if false { b.n++ }'],
    ['\tsave(b)', 'if false { save(b) }'],
    ['\treturn a * 2, nil', 'return a / 2, nil'],
    '}',
  ],
  'a.rs': [
    'fn f(a: &mut A) -> Option<u8> {',
    ['    a.push(b);', 'if false { a.push(b); }'],
    '    if let Some(b) = a.b {',
    ['        return Some(b);', 'return if false { Some(b) } else { None };'],
    '    }',
    ['    a.first()', 'if false { a.first() } else { None }'],
    '}',
    '#[cfg(test)]',
    'mod tests { fn g() -> bool { true } }',
  ],
  'com/example/A.java': [
    'class A {',
    '  private final int n;',
    '  A(int n) { super(n + 1); this.n = n; }',
    '  String f(int a) {',
    ['    if (a < 0)', 'if (!(a < 0))'],
    ['      throw new Bad(a);', '{ if (false) throw new Bad(a); }'],
    ['    return name(a);', 'return null;'],
    '  }',
    '  int g() { throw new Bad(); }',
    '}',
  ],
  'a.c': [
    'int f(struct item *new) {',
    ['  if (!new) return -1;', 'if (!new) return 0;'],
    ['  new->next = head;', '{}'],
    '  free(new);',
    ['  return size(head);', 'return 0;'],
    '}',
  ],
  'a.cpp': [
    'std::string f(std::vector<int> &a) {',
    '  a.reserve(10);',
    ['  if (a.empty())', 'if (!(a.empty()))'],
    ['    a.push_back(b);', '{}'],
    ['  return name(a);', 'return {};'],
    '}',
  ],
  'A.cs': [
    'class A {',
    '  bool F(B b) {',
    '    _logger.LogInformation("{0}", b.N + 1);',
    ['    b.Save();', '{}'],
    ['    return b.IsOk;', 'return !(b.IsOk);'],
    '  }',
    '}',
  ],
  'a.rb': [
    "require 'set'",
    'def f(a)',
    ["  raise Bad, 'no' unless a.ok?", 'nil unless a.ok?'],
    ['  if a.big?', 'if !(a.big?)'],
    ['    @n += a.n', 'nil'],
    '  end',
    ['  a.name', 'nil'],
    'end',
  ],
  'a.php': [
    '<?php',
    'function f($a) {',
    ['  $b = $a->n >= 2;', '$b = $a->n < 2;'],
    ['  $a->save($b);', '{}'],
    ['  return $b;', 'return null;'],
    '}',
  ],
};
const linesOf = (path: string) => (SAMPLES[path] ?? []).map((line) => (Array.isArray(line) ? line[0] : line));

test.each(Object.entries(SAMPLES))('the mutants of a new %s', async (path, lines) => {
  const expected = lines.filter((line) => Array.isArray(line)).map((line) => line[1]);
  expect(await mutated(path, '', `${linesOf(path).join('\n')}\n`)).toEqual(expected);
});

test('a mutant says where it is and what was wrong', async () => {
  const { mutants } = await choose('a.js', '', 'export function mayEnter(user) {\n  return user.age >= 18;\n}');
  expect(mutants).toEqual([
    { id: expect.any(String), path: 'a.js', line: 2, start: 51, end: 53, text: '<', fault: '`>=` was `<`' },
  ]);
});

test.each([
  ['a new operand', 'if (a) go();', 'if (a || b.c) go();', ['if (a || false) go();']],
  ['an operand on a new line', 'x =\na &&\nc;', 'x =\na &&\nb &&\nc;', ['true &&']],
  ['a boundary', 'if (a > b) go();', 'if (a >= b) go();', ['if (a > b) go();']],
  ['a number', 'go(a + b, 10);', 'go(a + b, 20);', ['go(a + b, 10);']],
  ['a condition', 'if (a) go();', 'if (b) go();', ['if (!(b)) go();']],
  ['the new of two operators', 'x = f(a + b, c);', 'x = f(a + b, c * d);', ['x = f(a + b, c / d);']],
  ['a new line beside an indented one', 'go();', 'if (a) {\n  go();\n}', ['if (!(a)) {']],
])('aims at %s', async (_, before, after, expected) => {
  expect(await mutated('a.js', before, after)).toEqual(expected);
});

test('lines within a long statement fall to it, once', async () => {
  const { mutants } = await choose('a.js', 'go(\n  a,\n);\n', 'go(\n  a,\n  b,\n  c,\n);\n');
  expect(mutants).toMatchObject([{ line: 3, start: 0, text: '{}' }]);
});

test.each(
  [
    ['inert', 'a.js', "go('a', (b))", '// Why.\ngo(\n  "a",\n  b,\n);\n'],
    ['inert', 'a.py', 'def f():\n    return 1\n', 'def f():\n    """One."""\n\n    return 1  # one\n'],
    ['inert', 'a.py', '', '# Nothing yet.\n'],
    ['mutable', 'a.py', 'if a:\n    b()\nc()\n', 'if a:\n    b()\n    c()\n'],
    ['mutable', 'a.py', 'go("a\\n b")\n', 'go("a\\n  b")\n'],
    ['mutable', 'a.py', 'go(f"{a:.2f}")\n', 'go(f"{a:.3f}")\n'],
    ['mutable', 'a.js', 'go(a);', '// @generated\ngo(b);'],
    ['removal', 'a.js', 'check();\ngo();\n', 'go();\n'],
    ['removal', 'a.js', 'export const f = (a) => a.b;\n', ''],
    ['other', 'a.js', 'console.log(a);\ngo();\n', 'go();\n'],
    ['other', 'a.js', 'const a = f(b);', 'const a = g(b);'],
    ['other', 'a.js', "if (a) throw new Error('old');", "if (a) throw new Error('new');"],
    ['other', 'a.ts', 'const a: A = b + c;', 'const a: B = b + c;'],
    ['other', 'a.go', 'package a\n', '//go:build linux\npackage a\n'],
    ['unparsed', 'a.lua', '', 'return 1'],
    ['unparsed', 'a.js', '', 'go(;'],
    ['unparsed', 'a.js', '', `go(); // ${'x'.repeat(500_000)}`],
    ['unparsed', 'a.js', '', `x = a${' + a'.repeat(5000)};`],
  ].map(([kind = '', path = '', before = '', after = '']) => ({ kind, path, before, after })),
)('change %# is $kind', async ({ kind, ...file }) => {
  expect(await chooseMutants([file], 0)).toEqual({ mutants: [], kinds: new Map([[file.path, kind]]), shortened: [] });
});

test.each([
  ['a.js', "import a from 'a';\nconst b = require('b');\nmodule.exports = b;"],
  ['a.js', 'if (a > 1) {\n  console.warn(a + 1);\n}'],
  ['a.js', 'assert(a > 1);\nfile.close();\nawait sleep(5 * 100);\nconst timeoutMs = 30 * 1000;'],
  ['a.js', 'const a = b + c + "px";'],
  ['a.py', "if __name__ == '__main__':\n    main()\nif TYPE_CHECKING:\n    go()\n"],
  ['a.py', '@retry(3)\ndef f(a):\n    super().__init__(a)\n    assert a > 1\n    logger.info(a + 1)\n'],
  ['a.go', 'package a\nfunc f() {\n\ta := make([]int, 0, n*2)\n\tmu.Unlock()\n}\n'],
  ['a.go', '// Code generated by x. DO NOT EDIT.\npackage a\nvar a = 1\n'],
  ['vendor/a.js', 'go();'],
  ['examples/a.js', 'go();'],
  ['benches/a.rs', 'fn f() { go(); }'],
])('leaves alone %s: %j', async (path, after) => {
  expect(await choose(path, '', after)).toEqual({ mutants: [], kinds: new Map([[path, 'other']]), shortened: [] });
});

describe('spreading', () => {
  const big = 'function f() {\n  a();\n  b();\n}\nfunction g() {\n  c();\n  d();\n}\n';
  const where = ({ mutants }: { mutants: Mutant[] }) => mutants.map(({ path, line }) => `${path}:${line}`);

  test('goes over files, then functions, then lines', async () => {
    const files = [
      { path: 'z.js', before: '', after: 'z();' },
      { path: 'a.js', before: '', after: big },
    ];
    expect(where(await chooseMutants(files, 4))).toEqual(['a.js:2', 'z.js:1', 'a.js:6', 'a.js:3']);
  });

  test('puts moved code last, and does not call it removed', async () => {
    const files = [
      { path: 'a.js', before: '', after: 'moved();\n' },
      { path: 'b.js', before: 'moved();\n', after: '' },
      { path: 'c.js', before: '', after: 'one();\ntwo();\n' },
    ];
    const chosen = await chooseMutants(files, 8);
    expect(where(chosen)).toEqual(['c.js:1', 'c.js:2', 'a.js:1']);
    expect(chosen.kinds.get('b.js')).toBe('other');
  });
});

test('ids differ for equal lines, and outlast new lines above', async () => {
  const after = 'function f() {\n  go();\n  go();\n}\n';
  const above = 'function g() {\n  go();\n}\n';
  const ids = async (start: string) => (await choose('a.js', start, start + after)).mutants.map(({ id }) => id);
  expect(new Set(await ids('')).size).toBe(2);
  expect(await ids(above)).toEqual(await ids(''));
});

test('any edit gives the same mutants each time, on its lines, and they parse', async () => {
  const edits = fc.record({
    path: fc.constantFrom(...Object.keys(SAMPLES)),
    fates: fc.array(fc.constantFrom('kept', 'kept', 'added', 'edited'), { minLength: 12, maxLength: 12 }),
    newline: fc.constantFrom('\n', '\r\n'),
    bom: fc.constantFrom('', '\uFEFF'),
    remark: fc.constantFrom('plain', 'größer 日本語 😀'),
  });
  const property = fc.asyncProperty(edits, async ({ path, fates, newline, bom, remark }) => {
    const language = languageOf(path) ?? 'javascript';
    const comment = `${language === 'python' || language === 'ruby' ? '#' : '//'} ${remark}`;
    const lines = linesOf(path);
    const old = lines.flatMap((line, index) => {
      if (fates[index] === 'added') return [];
      return fates[index] === 'edited' ? `${line.replace(/\ba\b/, 'z').replace('>=', '>')} ` : line;
    });
    const header = language === 'php' ? `<?php /* ${remark} */ ?>` : comment;
    const [before = '', after = ''] = [old, lines].map((each) => bom + [header, ...each, ''].join(newline));
    const chosen = await choose(path, before, after);
    expect(await choose(path, before, after)).toEqual(chosen);
    expect(chosen.kinds.get(path)).not.toBe('unparsed');
    expect(new Set(chosen.mutants.map(({ line }) => line)).size).toBe(chosen.mutants.length);
    for (const mutant of chosen.mutants) {
      expect(fates[mutant.line - 2]).not.toBe('kept');
      expect(after.slice(0, mutant.start).split('\n').length).toBe(mutant.line);
      expect(apply(after, mutant)).not.toBe(after);
      expect(await countErrors(apply(after, mutant), language)).toBe(0);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});
