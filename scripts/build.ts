import { brotliCompressSync, constants } from 'node:zlib';
import { build } from 'esbuild';
import { readWasm, WASM_NAMES } from '../src/evidence/mutants/grammars.ts';
import { readAssetsFromDisk } from '../src/util/assets.ts';

// The best quality would take a minute on each build.
const params = { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 24 };
const wasm = WASM_NAMES.map((name) => [name, brotliCompressSync(readWasm(name), { params }).toString('base64')]);

await build({
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/kelix.cjs',
  banner: { js: '#!/usr/bin/env node' },
  bundle: true,
  minify: true,
  // A single executable can only be made from CommonJS, and has no import().
  format: 'cjs',
  supported: { 'dynamic-import': false },
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  alias: {
    // debug would look for this optional package on disk, which a single executable warns about.
    'supports-color': 'node:tty',
    // Its ES module makes a require() of its own, which fails in a bundle.
    'web-tree-sitter': './node_modules/web-tree-sitter/web-tree-sitter.cjs',
  },
  define: {
    BUNDLED_ASSETS: JSON.stringify(JSON.stringify(readAssetsFromDisk())),
    BUNDLED_WASM: JSON.stringify(Object.fromEntries(wasm)),
    'import.meta.dirname': '"/kelix/dist"',
    // Only to find files beside the code, none of which the bundle uses.
    'import.meta.url': '"file:///kelix/dist/kelix.cjs"',
  },
  logLevel: 'warning',
});
