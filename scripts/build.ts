import { chmodSync } from 'node:fs';
import { build } from 'esbuild';
import { readAssetsFromDisk } from '../src/base/assets.ts';

const outfile = 'dist/kelix.cjs';

await build({
  entryPoints: ['src/cli/main.ts'],
  outfile,
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  // A single executable can only be made from CommonJS.
  format: 'cjs',
  banner: { js: '#!/usr/bin/env node' },
  define: {
    BUNDLED_ASSETS: JSON.stringify(JSON.stringify(readAssetsFromDisk())),
    'import.meta.dirname': '__dirname',
    // Only for the helper files of sandbox-runtime, none of which Kelix uses.
    'import.meta.url': '"file:///kelix/dist/kelix.cjs"',
  },
  logLevel: 'warning',
});
chmodSync(outfile, 0o755);
