import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';

/** Set by the build: each of `WASM_NAMES`, as brotli in base64. */
declare const BUNDLED_WASM: Record<string, string> | undefined;

const EXTENSIONS = {
  javascript: '.js .jsx .mjs .cjs',
  typescript: '.ts .mts .cts',
  tsx: '.tsx',
  python: '.py',
  go: '.go',
  rust: '.rs',
  java: '.java',
  c: '.c',
  cpp: '.h .cc .cpp .cxx .hh .hpp .hxx',
  'c-sharp': '.cs',
  ruby: '.rb',
  php: '.php',
};

export type Language = keyof typeof EXTENSIONS;

const LANGUAGES = Object.keys(EXTENSIONS) as Language[];

export const WASM_NAMES = ['core', ...new Set(LANGUAGES.map(grammarOf))];

export function languageOf(path: string): Language | undefined {
  return LANGUAGES.find((language) => EXTENSIONS[language].split(' ').includes(extname(path)));
}

/** The grammar of C++ extends that of C, whose own package may want a compiler to install. */
export function grammarOf(language: Language): string {
  return language === 'c' ? 'cpp' : language;
}

export function readWasm(name: string): Buffer {
  const packed = typeof BUNDLED_WASM === 'undefined' ? undefined : BUNDLED_WASM[name];
  if (packed) return brotliDecompressSync(Buffer.from(packed, 'base64'));
  const file =
    name === 'core' ? 'web-tree-sitter/web-tree-sitter.wasm' : `@vscode/tree-sitter-wasm/wasm/tree-sitter-${name}.wasm`;
  return readFileSync(createRequire(import.meta.url).resolve(file));
}
