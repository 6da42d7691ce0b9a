import { isProse } from './exclusions.ts';
import { isComment, type Node } from './syntax.ts';

/** Comments that the compiler or the system obeys. */
const DIRECTIVE = /^(#!|\/\/go:|\/\/ \+build|\/\/export |# frozen_string_literal)/;
const VERBATIM = /^(string_content|string_fragment|heredoc_content|(raw|interpreted)_string_literal|char_literal)$/;

export const isLayout = (node: Node) => isProse(node) && !(isComment(node) && DIRECTIVE.test(node.text));

/** The code without its layout, and without the parts to skip: equal for code that means the same. */
export function shapeOf(node: Node, skip: (node: Node) => boolean): string {
  if (skip(node) || node.type === 'line_continuation') return '';
  if (VERBATIM.test(node.type)) return JSON.stringify(node.text.replaceAll('\r\n', '\n'));
  if (node.children.length === 0 && node.parent) return shapeOfToken(node);
  const inner = node.children.flatMap((child, index) => {
    // A grammar may give no node for some of the text, such as the `.2f` in Python's `{x:.2f}`.
    const hidden = node.text.slice(child.end - node.start, (node.children[index + 1]?.start ?? node.end) - node.start);
    return [shapeOf(child, skip), hidden.trim().replace(/^[;\\]$/, '')].filter(Boolean);
  });
  if (node.type === 'parenthesized_expression') return inner.slice(1, -1).join(' ');
  return `${node.type}(${inner.join(' ')})`;
}

function shapeOfToken({ type, text, isNamed, parent }: Node): string {
  if (type === 'string_start' || type === 'string_end') return text.replace(/['"]/g, '');
  if (type === 'jsx_text') return text.replace(/^\s*\n\s*|\s*\n\s*$/g, '').replace(/\s*\n\s*/g, ' ');
  if (isNamed) return text;
  // Here a separator has a meaning: `for (;; i++)`, `[, second]`, `vec![0; 2]`.
  if (/^(for_|array_pattern)/.test(parent?.type ?? '') || (parent?.language === 'rust' && text === ';')) return text;
  return /^[,;'"]$/.test(text) ? '' : text.trim();
}
