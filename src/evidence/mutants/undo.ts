// Faults that take back a small change, and so show whether any test needs it.
import { type Edit, otherLiteral, swap } from './edit.ts';
import { guardsNothing } from './exclusions.ts';
import { isCondition, operandsOf } from './expressions.ts';
import { isBoolean, isNumber, lineage, type Node } from './syntax.ts';

/** What the changed code was before. */
export interface Past {
  /** Whether the same code stood in this function. */
  had(node: Node): boolean;
  /** What stood in this token's place, if nothing else on its line changed. */
  replacedBy(token: Node): string | undefined;
}

const FAMILIES = [/^[<>]=?$/, /^[=!]=$/, /^[=!]==$/, /^(&&|\|\|)$/, /^(and|or)$/, /^[-+*/%]$/];

export function undoChange(node: Node, past: Past): Edit | undefined {
  const edit = restoreLiteral(node, past) ?? restoreOperator(node, past) ?? neutralise(node, past);
  const branch = edit && lineage(node).find(isCondition)?.parent;
  return branch && guardsNothing(branch) ? undefined : edit;
}

function restoreLiteral(node: Node, past: Past): Edit | undefined {
  const old = isNumber(node) || isBoolean(node) ? past.replacedBy(node) : undefined;
  if (!old || !otherLiteral(old)) return undefined;
  const value = (text: string) => Number.parseFloat(text.replaceAll('_', ''));
  return value(old) === value(node.text) ? undefined : swap('undo', node, old);
}

function restoreOperator(node: Node, past: Past): Edit | undefined {
  const operator = operandsOf(node)?.operator;
  const old = operator && past.replacedBy(operator);
  if (!operator || !old) return undefined;
  return FAMILIES.some((family) => family.test(old) && family.test(operator.text))
    ? swap('undo', operator, old)
    : undefined;
}

function neutralise(node: Node, past: Past): Edit | undefined {
  const operands = node.parent && operandsOf(node.parent);
  if (!operands || !node.isNamed || !/^(&&|\|\||and|or)$/.test(operands.operator.type)) return undefined;
  const other = operands.left === node ? operands.right : operands.left;
  if (past.had(node) || !past.had(other) || isBoolean(node) || node.type === 'let_condition') return undefined;
  const isAnd = /&&|and/.test(operands.operator.type);
  const shown = node.text.length > 40 || node.line !== node.lastLine ? 'the new operand' : `\`${node.text}\``;
  return { kind: 'undo', node, text: always(isAnd, node), fault: `${shown} was always ${isAnd}` };
}

function always(value: boolean, { language, text }: Node): string {
  if (language === 'python') return value ? 'True' : 'False';
  if (language === 'c') return value ? '1' : '0';
  // This keeps variables used.
  if (language === 'go' || language === 'rust') return value ? `(true || ${text})` : `(false && ${text})`;
  return String(value);
}
