import type { Edit } from './edit.ts';
import {
  field,
  isAssignment,
  isBlock,
  isCall,
  isCompiled,
  isFunction,
  isIf,
  isThrow,
  lineage,
  type Node,
  oneOf,
  parts,
} from './syntax.ts';

const isAwait = oneOf('await await_expression try_expression yield yield_expression');
const isWhole = oneOf('throw_statement raise_statement delete_statement unset_statement echo_statement send_statement');
const isRubyBody = oneOf('if_modifier unless_modifier');

export function dropStatement(node: Node): Edit | undefined {
  const action = actionOf(node);
  if (!action || (isAssignment(action) && declares(action))) return undefined;
  // Elsewhere, the compiler would miss a `return`.
  if (isCompiled(node) && isThrow(node) && !isGuarded(node)) return undefined;
  return { kind: 'statement', node, text: leftOut(node), fault: 'this statement was left out' };
}

/** The call, assignment or throw that this statement consists of. */
export function actionOf(node: Node): Node | undefined {
  if (isWhole(node)) return node;
  const isBare =
    (node.language === 'ruby' || node.language === 'go') &&
    (isBlock(node.parent) || (isRubyBody(node.parent) && node.role === 'body'));
  const inner = node.type === 'expression_statement' ? parts(node)[0] : isBare ? node : undefined;
  if (!inner || node.role === 'initializer') return undefined;
  const isAction = isCall(inner) || isAssignment(inner) || isAwait(inner) || isThrow(inner);
  return isAction || /^delete\b/.test(inner.text) || inner.children[1]?.type === '<<' ? inner : undefined;
}

function leftOut({ language, text }: Node): string {
  if (language === 'python') return 'pass';
  if (language === 'ruby') return 'nil';
  // This keeps variables used and exceptions declared.
  if (language === 'go' || language === 'rust') return `if false { ${text} }`;
  return language === 'java' ? `{ if (false) ${text} }` : '{}';
}

/** Without its first value a name does not exist, and any test would notice that. */
function declares(assignment: Node): boolean {
  const target = field(assignment, 'left');
  if (!target || !/^(assignment|assignment_expression)$/.test(assignment.type)) return false;
  const around = lineage(assignment);
  const owner = around.find(isFunction);
  if (target.language === 'java') {
    const name = /\w*$/.exec(target.text)?.[0];
    return new RegExp(`\\bfinal [^=;(){]* ${name};`).test(around.at(-1)?.text ?? '');
  }
  if (/^(module\.)?exports\b/.test(target.text)) return !owner;
  if (!['python', 'ruby', 'php'].includes(target.language)) return false;
  if (!/^(identifier|constant|variable_name|pattern_list|tuple_pattern|left_assignment_list)$/.test(target.type))
    return false;
  const earlier = owner?.text.slice(0, target.start - owner.start) ?? '';
  return !earlier.split(/[^\p{L}\d_$]+/u).includes(target.text);
}

function isGuarded(node: Node): boolean {
  const outer = lineage(node).find((each) => each !== node && !isBlock(each));
  return isIf(outer) && !field(outer, 'alternative') && outer?.role !== 'alternative';
}
