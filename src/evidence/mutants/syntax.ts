// What the grammars call the same things.
import type { Language } from './grammars.ts';

export interface Node {
  language: Language;
  type: string;
  /** The field of its parent that it fills, such as `condition`. */
  role: string;
  isNamed: boolean;
  start: number;
  end: number;
  text: string;
  line: number;
  lastLine: number;
  parent?: Node;
  children: Node[];
}

/** A test for nodes of these types. */
export function oneOf(types: string): (node: Node | undefined) => boolean {
  const set = new Set(types.split(/\s+/));
  return (node) => node?.isNamed === true && set.has(node.type);
}

export const isFunction = oneOf(`function_declaration function_expression generator_function
  generator_function_declaration arrow_function method_definition function_definition lambda method_declaration
  func_literal function_item closure_expression constructor_declaration lambda_expression local_function_statement
  accessor_declaration anonymous_method_expression method singleton_method anonymous_function`);
export const isBlock = oneOf(`program module source_file translation_unit compilation_unit block statement_block
  statement_list compound_statement constructor_body body_statement block_body then else do begin class_body
  declaration_list field_declaration_list`);
export const isCall = oneOf(`call call_expression method_invocation invocation_expression macro_invocation
  function_call_expression member_call_expression nullsafe_member_call_expression scoped_call_expression new_expression
  object_creation_expression`);
export const isArguments = oneOf('arguments argument_list token_tree');
export const isAssignment = oneOf(`assignment assignment_expression assignment_statement augmented_assignment
  augmented_assignment_expression compound_assignment_expr operator_assignment update_expression inc_statement
  dec_statement postfix_unary_expression`);
export const isBinary = oneOf('binary binary_expression binary_operator boolean_operator comparison_operator');
export const isIf = oneOf('if_statement if_expression if unless if_modifier unless_modifier');
export const isReturn = oneOf('return_statement return_expression return');
export const isNumber = oneOf(`number integer float int_literal float_literal integer_literal number_literal
  real_literal decimal_integer_literal decimal_floating_point_literal`);
export const isParentheses = oneOf('parenthesized_expression condition_clause');

export const isComment = (node: Node) => node.type.endsWith('comment');
export const isBoolean = (node: Node) => /^(true|false|boolean)/.test(node.type) && /^(true|false)$/i.test(node.text);
export const isString = (node: Node) => node.isNamed && /string|heredoc/.test(node.type);
export const isThrow = (node: Node) => /^(throw|raise|panic|unreachable|todo|unimplemented)\b/.test(node.text);
export const isCompiled = (node: Node) => ['go', 'rust', 'java', 'c', 'cpp', 'c-sharp'].includes(node.language);

export const field = (node: Node | undefined, role: string) => node?.children.find((child) => child.role === role);

export const parts = (node: Node | undefined) =>
  node?.children.filter((child) => child.isNamed && !isComment(child)) ?? [];

/** The node and all that enclose it, from the inside out. */
export function lineage(node: Node): Node[] {
  const nodes: Node[] = [];
  for (let at: Node | undefined = node; at; at = at.parent) nodes.push(at);
  return nodes;
}

/** The node and all within it, in the order of the text, without those to skip and their contents. */
export function descend(node: Node, skip: (node: Node) => boolean = () => false, found: Node[] = []): Node[] {
  if (skip(node)) return found;
  found.push(node);
  for (const child of node.children) descend(child, skip, found);
  return found;
}

/** What a call calls, as it is written: `console.log`, `new Error`, `panic!`. */
export function callee(call: Node): string {
  const end = call.children.find((child) => isArguments(child) || child.role === 'block')?.start ?? call.end;
  return call.text.slice(0, end - call.start).trim();
}

/** The nearest function with a name. A callback is a part of the function that it is written in. */
export function scopeOf(node: Node): { name: string; node: Node } {
  const around = lineage(node);
  for (const outer of around.filter(isFunction)) {
    const name = field(outer, 'name') ?? field(field(outer, 'declarator'), 'declarator') ?? field(outer.parent, 'name');
    if (name) return { name: name.text, node: outer };
  }
  return { name: '', node: around.findLast(isFunction) ?? around.at(-1) ?? node };
}
