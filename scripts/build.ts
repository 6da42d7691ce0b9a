import { build } from 'esbuild';
import { readAssetsFromDisk } from '../src/util/assets.ts';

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
  // debug would look for this optional package on disk, which a single executable warns about.
  alias: { 'supports-color': 'node:tty' },
  define: {
    BUNDLED_ASSETS: JSON.stringify(JSON.stringify(readAssetsFromDisk())),
    'import.meta.dirname': '"/kelix/dist"',
    // Only for the helper files of sandbox-runtime, none of which Kelix uses.
    'import.meta.url': '"file:///kelix/dist/kelix.cjs"',
  },
  logLevel: 'warning',
});
