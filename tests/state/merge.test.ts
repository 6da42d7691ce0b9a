import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyEdit } from '../../src/records/merge.ts';
import { decode, encode } from '../../src/util/files.ts';

const MEMORY = '.kelix/memory/project.md';
const BASE = ['# Notes', '- one', '- two', '- three'];
const bytesOf = (lines) => Buffer.from(`${lines.join('\n')}\n`);

const withNotes = (who) =>
  fc.array(fc.nat(6), { maxLength: 4 }).map((places) => {
    const lines = [...BASE];
    for (const [n, at] of places.entries()) lines.splice(at + 1, 0, `- a café note by ${who}, number ${n}`);
    return lines;
  });

test("project memory keeps every note of both sides once, in the owner's encoding and line ends", () => {
  const saved = fc.constantFrom(
    ['utf8', '', '\n'],
    ['utf8', '\uFEFF', '\r\n'],
    ['utf16le', '\uFEFF', '\r\n'],
    ['cp1252', '', '\r\n'],
  );
  const property = fc.property(withNotes('owner'), withNotes('agent'), saved, (own, run, [encoding, mark, end]) => {
    const current = encode({ text: mark + own.map((line) => line + end).join(''), encoding });
    const edit = { path: MEMORY, before: bytesOf(BASE), after: bytesOf(run) };
    const merged = applyEdit(current, edit);
    const lines = decode(merged).text.slice(mark.length).split(end).slice(0, -1);
    expect(lines.toSorted()).toEqual([...new Set([...own, ...run])].sort());
    expect(lines.filter((line) => own.includes(line))).toEqual(own);
    if (own.length > BASE.length) expect(merged).toEqual(encode({ text: decode(merged).text, encoding }));
    // A later night lays the same edit over the merged file.
    expect(applyEdit(merged, edit)).toEqual(merged);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("in any other file the owner's version of a line wins, and a file that they changed is not deleted", () => {
  const edit = { path: '.kelix/skills/a/SKILL.md', before: bytesOf(['a', 'b', 'c', 'd']) };
  const own = bytesOf(['owner', 'b', 'c', 'd']);
  expect(applyEdit(own, { ...edit, after: bytesOf(['agent', 'b', 'c', 'e']) }).toString()).toBe('owner\nb\nc\ne\n');
  expect([applyEdit(own, edit), applyEdit(edit.before, edit)]).toEqual([own, undefined]);
});

test('blocks that both sides add to a skill stay whole', () => {
  const block = (name) => ['```sh', `make ${name}`, '```'];
  const edit = { path: '.kelix/skills/a/SKILL.md', before: bytesOf(BASE), after: bytesOf([...BASE, ...block('b')]) };
  expect(applyEdit(bytesOf([...BASE, ...block('a')]), edit)).toEqual(bytesOf([...BASE, ...block('a'), ...block('b')]));
});
