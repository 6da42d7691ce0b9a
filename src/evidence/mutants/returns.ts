// Faults in returned values. Where the compiler checks types, the wrong value has the declared type.
import { type Edit, negation, otherLiteral } from './edit.ts';
import type { Language } from './grammars.ts';
import {
  field,
  isBlock,
  isCompiled,
  isFunction,
  isReturn,
  isThrow,
  lineage,
  type Node,
  oneOf,
  parts,
} from './syntax.ts';

const NOTHING: Partial<Record<Language, string>> = { python: 'None', ruby: 'nil' };
const EMPTY =
  /^(null|undefined|None|nil|NULL|nullptr|default|void 0|0|""|''|\{\}|\[\]|\(\)|vec!\[\]|\w+::(new|default)\(\))$/;
const NUMERIC = /^((un)?signed|u?(int|long|short)(\d+_t)?|byte|char|float|double|decimal|s?size_t)\b/;
const RUST_DEFAULT = /^([iuf](\d+|size)|String|&('\w+ )?str|(Vec|HashMap|HashSet|BTreeMap)<.*)$/s;

const isShortFunction = oneOf('arrow_function lambda');
const isRustBranch = oneOf('block if_expression match_expression match_block match_arm else_clause unsafe_block');

export function changeReturn(node: Node): Edit | undefined {
  const values = returnedBy(node);
  const [first] = values;
  const owner = first && lineage(node.parent ?? node).find(isFunction);
  if (!first || !owner || isThrow(first)) return undefined;
  if (node.language === 'go') return changeGoResult(values, owner);
  const literal = otherLiteral(first.text);
  if (literal) return returned(first, literal);
  if (EMPTY.test(first.text)) return undefined;
  if (node.language === 'rust') return changeRustResult(first, field(owner, 'return_type')?.text ?? '');
  if (isCompiled(node)) return changeTypedResult(first, owner);
  const nothing = NOTHING[node.language] ?? 'null';
  return returned(first, /^(typescript|tsx)$/.test(node.language) ? 'null as never' : nothing, nothing);
}

/** The values that this node returns, whether or not it says `return`. */
export function returnedBy(node: Node): Node[] {
  if (isReturn(node)) return valuesOf(node);
  if (!node.isNamed || isBlock(node)) return [];
  if (node.role === 'body' && isShortFunction(node.parent)) return isFunction(node) ? [] : [node];
  if (node.language === 'rust')
    return !isRustBranch(node) && node.type !== 'expression_statement' && isRustTail(node) ? [node] : [];
  return node.language === 'ruby' && isRubyTail(node) ? [node] : [];
}

function returned(node: Node, text: string, what = text): Edit {
  // As in `return(x)`.
  const gap = node.parent?.children.some((token) => token.type === 'return' && token.end === node.start) ? ' ' : '';
  return { kind: 'return', node, text: gap + text, fault: `it returned ${what}` };
}

function changeTypedResult(value: Node, owner: Node): Edit | undefined {
  const type = (field(owner, 'type') ?? field(owner, 'returns'))?.text ?? 'void';
  const declarator = field(owner, 'declarator')?.type;
  if (declarator === 'pointer_declarator') return returned(value, '0', 'null');
  if (declarator === 'reference_declarator' || type === 'void' || type === 'auto') return undefined;
  if (/^bool(ean)?$/.test(type)) return returned(value, negation(value), 'the opposite');
  if (NUMERIC.test(type) && !type.includes('[')) return returned(value, '0');
  if (value.language === 'java') return returned(value, 'null');
  if (value.language === 'c') return undefined;
  return returned(value, value.language === 'cpp' ? '{}' : 'default!', 'an empty value');
}

function changeGoResult(values: Node[], owner: Node): Edit | undefined {
  const result = field(owner, 'result');
  const types = result?.type === 'parameter_list' ? parts(result).map((part) => field(part, 'type')) : [result];
  if (types.length !== values.length) return undefined;
  const last = values.length - 1;
  const index = types[last]?.text === 'error' && values[last]?.text !== 'nil' ? last : 0;
  const [value, type] = [values[index], types[index]?.text];
  if (!value || !type) return undefined;
  const literal = otherLiteral(value.text);
  if (literal) return returned(value, literal);
  if (EMPTY.test(value.text) || value.text === `${type}{}`) return undefined;
  if (type === 'bool') return returned(value, negation(value), 'the opposite');
  // The old value stays in the text, since Go refuses a variable or an import that is not used.
  const zero = `func() (_ ${type}) { if false { return ${value.text} }; return }()`;
  return returned(value, zero, type === 'error' ? 'no error' : 'an empty value');
}

function changeRustResult(value: Node, type: string): Edit | undefined {
  const instead = (text: string, what = text) => returned(value, `if false { ${value.text} } else { ${text} }`, what);
  if (type === 'bool') return returned(value, negation(value), 'the opposite');
  if (type.startsWith('Option<') || value.text.startsWith('Some(')) return instead('None');
  if (RUST_DEFAULT.test(type)) return instead('Default::default()', 'an empty value');
  const inner = /^(?:\w+::)*Result<(\(\)|[^,<>]+(?:<.*?>)?)/s.exec(type)?.[1] ?? '';
  if (/^Ok\((\(\)|None|false|0|\w+::new\(\))\)$/.test(value.text)) return undefined;
  const hasDefault = RUST_DEFAULT.test(inner) || /^(\(\)|bool|Option<.*)$/s.test(inner);
  return hasDefault ? instead('Ok(Default::default())', 'an empty Ok') : undefined;
}

function isRustTail(node: Node): boolean {
  const { parent } = node;
  if (!parent || node.role === 'condition' || node.role === 'pattern') return false;
  if (isFunction(parent)) return node.role === 'body';
  if (parent.type === 'expression_statement') return !parent.text.endsWith(';') && isRustTail(parent);
  if (!isRustBranch(parent) || (parent.type === 'match_expression' && node.role !== 'body')) return false;
  if (parent.type === 'block' && (parts(parent).at(-1) !== node || node.text.endsWith(';'))) return false;
  return isRustTail(parent);
}

function isRubyTail(node: Node): boolean {
  const isValue = !/^(if|unless|case|while|until|begin|rescue|ensure)|assignment$/.test(node.type);
  return (
    isValue && isFunction(node.parent?.parent) && node.parent?.role === 'body' && parts(node.parent).at(-1) === node
  );
}

function valuesOf(statement: Node): Node[] {
  const [value] = parts(statement);
  const isList = value?.type === (statement.language === 'go' ? 'expression_list' : 'argument_list');
  return parts(isList ? value : statement);
}
