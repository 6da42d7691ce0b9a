import { basename } from 'node:path';
import { build, transform } from 'esbuild';
import { readAssetsFromDisk } from '../src/util/assets.ts';
import { writeFile } from '../src/util/files.ts';

// One file, in which each chunk is a comment until a command needs it. Compiled whole, it takes 100 ms longer to start.
const { outputFiles } = await build({
  entryPoints: ['src/cli/main.ts'],
  outdir: 'dist',
  write: false,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  define: {
    BUNDLED_ASSETS: JSON.stringify(JSON.stringify(readAssetsFromDisk())),
    'import.meta.dirname': '"/kelix/dist"',
    // Only for the helper files of sandbox-runtime, none of which Kelix uses.
    'import.meta.url': '"file:///kelix/dist/kelix.cjs"',
  },
  logLevel: 'warning',
});

// A single executable can only be made from CommonJS, and has no import().
const options = { format: 'cjs', platform: 'node', minify: true, supported: { 'dynamic-import': false } } as const;
const converted = outputFiles.map(
  async ({ path, text }) => [`./${basename(path)}`, `"use strict";${(await transform(text, options)).code}`] as const,
);
// The small ones are needed first, and are found soonest at the top.
const chunks = (await Promise.all(converted)).sort((a, b) => a[1].length - b[1].length);
const ascii = (text: string) =>
  text.replace(/[^ -~]/g, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`);

const program = `#!/usr/bin/env node
function chunks() {
${chunks.map(([name, code]) => `//${name} ${ascii(JSON.stringify(code))}`).join('\n')}
}
const [source, loaded] = [String(chunks), {}];
function load(name) {
  if (!name.startsWith('./')) return require(name);
  if (!loaded[name]) {
    const start = source.indexOf('\\n//' + name) + name.length + 4;
    const code = JSON.parse(source.slice(start, source.indexOf('\\n', start)));
    loaded[name] = { exports: {} };
    require('node:vm').compileFunction(code, ['module', 'require'], { filename: name })(loaded[name], load);
  }
  return loaded[name].exports;
}
load('./main.js');
`;
writeFile('dist/kelix.cjs', program, 0o755);
