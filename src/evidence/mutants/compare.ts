import { changedLines, type Lines, touches } from './changes.ts';
import { isExcluded, isExcludedFile, isPassive } from './exclusions.ts';
import { languageOf } from './grammars.ts';
import { parse } from './parse.ts';
import { returnedBy } from './returns.ts';
import { isLayout, shapeOf } from './shape.ts';
import { actionOf } from './statements.ts';
import { descend, isFunction, isIf, isReturn, type Node, oneOf, scopeOf } from './syntax.ts';

/** One version of a file, with the lines that the other version lacks. */
export interface Side {
  source: string;
  root: Node;
  lines: Lines;
}

export interface Comparison {
  before: Side;
  after: Side;
}

const isFlow = oneOf(
  'break_statement continue_statement break_expression continue_expression break next defer_statement go_statement assert_statement',
);

/** Both versions parsed, or the kind of change if that is plain already. */
export async function compare(
  path: string,
  before: string,
  after: string,
): Promise<Comparison | 'inert' | 'other' | 'unparsed'> {
  const language = languageOf(path);
  if (!language) return 'unparsed';
  // The old text decides, so that a new comment cannot excuse a file.
  if (isExcludedFile(path, before || after)) return 'other';
  const [old, now] = [await parse(before, language), await parse(after, language)];
  if (!old || !now) return 'unparsed';
  const { removed, added } = changedLines(before, after);
  if (descend(now, (node) => !touches(node, added)).some((node) => node.type === 'ERROR')) return 'unparsed';
  if (shapeOf(old, isLayout) === shapeOf(now, isLayout)) return 'inert';
  return { before: { source: before, root: old, lines: removed }, after: { source: after, root: now, lines: added } };
}

/** Whether more changed than types, messages, log lines and the like. */
export function changesBehaviour({ before, after }: Comparison): boolean {
  return shapeOf(before.root, isExcluded) !== shapeOf(after.root, isExcluded);
}

/** The shapes of the statements that begin on the changed lines. */
export const changedStatements = (side: Side): string[] => statementsOn(side).map(shapeOfStatement);

/** The first lines of the functions that have only lost statements, which did not arrive elsewhere. */
export function shortenedFunctions({ before, after }: Comparison, arrived: Set<string>): number[] {
  const [old, now] = [before.source.split('\n'), after.source.split('\n')];
  const lost = statementsOn(before).filter((node) => !arrived.has(shapeOfStatement(node)));
  const scopes = lost.map((node) => scopeOf(node).node).filter(isFunction);
  const functions = descend(after.root).filter(isFunction);
  return [...new Set(scopes.map(({ line }) => old[line - 1]))].flatMap((head) => {
    const namesakes = functions.filter(({ line }) => now[line - 1] === head);
    return namesakes.some((node) => touches(node, after.lines)) ? [] : (namesakes[0]?.line ?? []);
  });
}

const shapeOfStatement = (node: Node) => shapeOf(node, (part) => part !== node && isExcluded(part));

function statementsOn({ root, lines }: Side): Node[] {
  return descend(root, (node) => !touches(node, lines) || isPassive(node))
    .filter((node) => lines.has(node.line) && lines.has(node.lastLine))
    .filter((node) => actionOf(node) || isReturn(node) || isIf(node) || isFlow(node) || returnedBy(node).length > 0);
}
