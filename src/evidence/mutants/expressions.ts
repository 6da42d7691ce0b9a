// Faults in operators, conditions and literals.
import { type Edit, negation, otherLiteral, swap } from './edit.ts';
import { guardsNothing } from './exclusions.ts';
import {
  descend,
  field,
  isBinary,
  isBoolean,
  isFunction,
  isNumber,
  isParentheses,
  isString,
  lineage,
  type Node,
  oneOf,
  parts,
} from './syntax.ts';

const PAIRS = ['== !=', '=== !==', '< >=', '> <=', '&& ||', 'and or', '+ -', '* /'].map((pair) => pair.split(' '));
const OPPOSITE = new Map([
  ...PAIRS.flatMap(([one = '', other = '']) => [[one, other] as const, [other, one] as const]),
  ...Object.entries({ '%': '/', '//': '*', is: 'is not', 'is not': 'is', in: 'not in', 'not in': 'in' }),
]);

const isBranch =
  oneOf(`if_statement if_expression if unless elsif if_modifier unless_modifier elif_clause else_if_clause
  while_statement while_expression while until ternary_expression conditional_expression conditional`);
const isList = oneOf('list array tuple list_comprehension');
const isLabel = oneOf('switch_label case_pattern match_pattern constant_pattern array_declarator');
/** A condition that binds a name cannot be turned round. */
const BINDS = /^(let_condition|declaration|declaration_pattern|recursive_pattern|record_pattern)$/;

export function operandsOf(node: Node): { left: Node; operator: Node; right: Node } | undefined {
  if (!isBinary(node)) return undefined;
  const [left, right, third] = parts(node);
  const operator = node.children.find((child) => !child.isNamed);
  return left && right && operator && !third ? { left, operator, right } : undefined;
}

export function swapOperator(node: Node): Edit | undefined {
  const operands = operandsOf(node);
  if (!operands || isInCondition(node)) return undefined;
  const { left, operator, right } = operands;
  const text = OPPOSITE.get(operator.type);
  if (!text || (operator.type === 'in' && node.language !== 'python')) return undefined;
  const isUseless = holdsText(node) || isList(left) || isList(right) || right.text === (/[-+]/.test(text) ? '0' : '1');
  if (/^[-+*/]/.test(text) && isUseless) return undefined;
  // In `a+-b` and `a/*p`, the new operator would join the next.
  const isTight = operator.end === right.start && /^\W/.test(right.text);
  return { ...swap('operator', operator, text), text: isTight ? `${text} ` : text };
}

export function negateCondition(node: Node): Edit | undefined {
  if (!isCondition(node) || !node.parent || guardsNothing(node.parent)) return undefined;
  const inner = isParentheses(node) ? parts(node).at(-1) : node;
  if (!inner || isBoolean(inner) || isNumber(inner) || descend(inner).some(bindsName)) return undefined;
  return { kind: 'condition', node: inner, text: negation(inner), fault: 'the condition was negated' };
}

export function changeLiteral(node: Node): Edit | undefined {
  if (!isNumber(node) && !isBoolean(node)) return undefined;
  if (isInCondition(node) || lineage(node).some(isLabel)) return undefined;
  const text = otherLiteral(node.text);
  return text ? swap('literal', node, text) : undefined;
}

export function isCondition(node: Node): boolean {
  if (!isBranch(node.parent)) return false;
  const isUnlabelled = node.language === 'python' && node.parent?.type === 'conditional_expression';
  return isUnlabelled ? parts(node.parent)[1] === node : node.role === 'condition';
}

function isInCondition(node: Node): boolean {
  const outer = lineage(node).find((each) => isCondition(each) || isFunction(each));
  return outer !== undefined && !isFunction(outer);
}

function bindsName(node: Node): boolean {
  return BINDS.test(node.type) || (node.type === 'instanceof_expression' && field(node, 'name') !== undefined);
}

/** Whether a string is anywhere in the chain of `+` that this node is a part of. */
function holdsText(node: Node): boolean {
  const joins = (part: Node | undefined): part is Node => part !== undefined && operandsOf(part)?.operator.type === '+';
  const hasText = (part: Node): boolean =>
    isString(part) ||
    /^(str|String)\(|\.to_?[sS](tring)?(\(\))?$/.test(part.text) ||
    (joins(part) && parts(part).some(hasText));
  return parts(node).some(hasText) || (joins(node) && joins(node.parent) && holdsText(node.parent));
}
