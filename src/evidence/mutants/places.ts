import { type Lines, touches } from './changes.ts';
import type { Comparison, Side } from './compare.ts';
import { type Edit, ORDER } from './edit.ts';
import { isExcluded } from './exclusions.ts';
import { changeLiteral, negateCondition, swapOperator } from './expressions.ts';
import { changeReturn } from './returns.ts';
import { shapeOf } from './shape.ts';
import { dropStatement } from './statements.ts';
import { descend, isBinary, isBlock, isFunction, lineage, type Node, scopeOf } from './syntax.ts';
import { type Past, undoChange } from './undo.ts';

/** A changed line, and the best fault for it. */
export interface Place {
  line: number;
  edit: Edit;
  /** It was only moved, indented or wrapped. */
  isMoved: boolean;
}

const FAULTS = [undoChange, swapOperator, changeReturn, dropStatement, negateCondition, changeLiteral];

/** `gone` holds the trimmed lines that left any of the files. */
export function findPlaces({ before, after }: Comparison, gone: Set<string>): Place[] {
  const past = pastOf(before, after);
  const editsOf = memoize((node) =>
    FAULTS.flatMap((fault) => fault(node, past) ?? []).filter((edit) => !isExcluded(edit.node)),
  );
  const cost = (edit: Edit) =>
    ORDER.indexOf(edit.kind) + (edit.kind !== 'undo' && past.had(subjectOf(edit)) ? ORDER.length : 0);
  const taken = new Set<Node>();
  const places: Place[] = [];
  for (const [line, nodes] of nodesByLine(after)) {
    const isOnLine = ({ node }: Edit) => node.line <= line && line <= node.lastLine;
    const [edit] = [...nodes]
      .flatMap(editsOf)
      .filter((each) => isOnLine(each) && !taken.has(claimOf(each)))
      .sort((a, b) => cost(a) - cost(b));
    if (!edit) continue;
    taken.add(claimOf(edit));
    const isMoved = gone.has(after.lines.get(line)?.trim() ?? '') || past.had(statementOf(edit.node));
    places.push({ line, edit, isMoved });
  }
  return places.some((place) => !place.isMoved) ? places.filter((place) => !place.isMoved) : places;
}

/** For each changed line, its tokens and what encloses them, up to their statement. */
function nodesByLine({ root, lines }: Side): Map<number, Set<Node>> {
  const byLine = new Map<number, Set<Node>>();
  const tokens = descend(root, (node) => !touches(node, lines) || isExcluded(node)).filter(
    (node) => node.children.length === 0 && /[^\s()[\]{},;]/.test(node.text),
  );
  for (const token of tokens) {
    const line = firstChanged(token, lines);
    const nodes = byLine.get(line) ?? new Set();
    for (let node: Node | undefined = token; node && !isBlock(node); node = node.parent) {
      nodes.add(node);
      // What changes within a function is not the concern of the statement that the function is written in.
      if (isFunction(node.parent)) break;
    }
    byLine.set(line, nodes);
  }
  return byLine;
}

function firstChanged(token: Node, lines: Lines): number {
  let { line } = token;
  while (!lines.has(line)) line++;
  return line;
}

const statementOf = (node: Node) => lineage(node).find((outer) => isBlock(outer.parent)) ?? node;
const subjectOf = ({ kind, node }: Edit) => (kind === 'operator' && node.parent) || node;
/** A table of numbers gets one mutant, not one a row. */
const claimOf = ({ kind, node }: Edit) => (kind === 'literal' ? statementOf(node) : node);

function pastOf(before: Side, after: Side): Past {
  const keyOf = memoize((node) => `${scopeOf(node).name} ${shapeOf(node, isExcluded)}`);
  // An operand on an unchanged line is old as well, and so is a chain of them.
  const nearby = descend(before.root, (node) => !touches(node, before.lines) && !isBinary(node.parent));
  const known = new Set(nearby.filter((node) => node.isNamed && !isFunction(node) && !isBlock(node)).map(keyOf));
  const removed = [...before.lines.values()].map((text) => text.trim());
  const added = new Set([...after.lines.values()].map((text) => text.trim()));
  return {
    had: (node) => !touches(node, after.lines) || (known.size > 0 && known.has(keyOf(node))),
    replacedBy(token) {
      const text = after.lines.get(token.line) ?? '';
      const column = token.start - after.source.lastIndexOf('\n', token.start) - 1;
      const [head, tail] = [text.slice(0, column).trimStart(), text.slice(column + token.text.length).trimEnd()];
      if (!text || removed.includes(text.trim())) return undefined;
      const old = removed.find((each) => each.startsWith(head) && each.endsWith(tail) && !added.has(each));
      const replaced = old?.slice(head.length, old.length - tail.length);
      return replaced === token.text ? undefined : replaced;
    },
  };
}

function memoize<T>(compute: (node: Node) => T): (node: Node) => T {
  const results = new Map<Node, T>();
  return (node) => {
    if (!results.has(node)) results.set(node, compute(node));
    return results.get(node) as T;
  };
}
