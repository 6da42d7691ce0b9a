import type { Parser, Tree, TreeCursor } from 'web-tree-sitter';
import { grammarOf, type Language, readWasm } from './grammars.ts';
import type { Node } from './syntax.ts';

const MAX_LENGTH = 500_000;
const MAX_DEPTH = 500;
const ONLY_CPP_WORDS = /\b(new|delete|class|this|template|try|catch|throw|namespace|operator|private|public|using)\b/g;

let core: Promise<typeof import('web-tree-sitter')> | undefined;
const parsers = new Map<string, Promise<Parser>>();

/** The tree as plain objects, which nobody has to free. Nothing if the text is too long or too deep. */
export async function parse(source: string, language: Language): Promise<Node | undefined> {
  if (source.length > MAX_LENGTH) return undefined;
  return withTree(source, language, (tree) => {
    const cursor = tree.walk();
    const root = copyNode(cursor, { source, language }, 0);
    cursor.delete();
    return root;
  });
}

export function countErrors(source: string, language: Language): Promise<number> {
  return withTree(source, language, (tree) => {
    const broken = [tree.rootNode].filter((node) => node.hasError);
    for (const node of broken) broken.push(...node.children.filter((child) => child.hasError));
    return broken.length;
  });
}

async function withTree<T>(source: string, language: Language, read: (tree: Tree) => T): Promise<T> {
  const grammar = grammarOf(language);
  const parser = parsers.get(grammar) ?? loadParser(grammar);
  parsers.set(grammar, parser);
  // In C these are plain names.
  const text = language === 'c' ? source.replace(ONLY_CPP_WORDS, (word) => `_${word.slice(1)}`) : source;
  const tree = (await parser).parse(text);
  if (!tree) throw new Error(`the parser for ${language} gave no tree`);
  try {
    return read(tree);
  } finally {
    tree.delete();
  }
}

async function loadParser(grammar: string): Promise<Parser> {
  core ??= import('web-tree-sitter').then(async (library) => {
    await library.Parser.init({ wasmBinary: readWasm('core') });
    return library;
  });
  const { Parser, Language } = await core;
  return new Parser().setLanguage(await Language.load(readWasm(grammar)));
}

function copyNode(cursor: TreeCursor, file: { source: string; language: Language }, depth: number): Node | undefined {
  if (depth > MAX_DEPTH) return undefined;
  const { startIndex: start, endIndex: end, startPosition, endPosition } = cursor;
  const node: Node = {
    language: file.language,
    type: cursor.nodeIsMissing ? 'ERROR' : cursor.nodeType,
    role: cursor.currentFieldName ?? '',
    isNamed: cursor.nodeIsNamed,
    start,
    end,
    text: file.source.slice(start, end),
    line: startPosition.row + 1,
    lastLine: Math.max(startPosition.row + 1, endPosition.row + (endPosition.column > 0 ? 1 : 0)),
    children: [],
  };
  if (!cursor.gotoFirstChild()) return node;
  do {
    const child = copyNode(cursor, file, depth + 1);
    if (!child) return undefined;
    child.parent = node;
    node.children.push(child);
  } while (cursor.gotoNextSibling());
  cursor.gotoParent();
  return node;
}
