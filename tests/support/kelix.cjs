// Starts the built CLI from V8's compiled form of it. The tests start it over a thousand times.
const { readFileSync, writeFileSync } = require('node:fs');
const { wrap } = require('node:module');
const { join } = require('node:path');
const { Script } = require('node:vm');

const filename = join(__dirname, '../../dist/kelix.cjs');
const compiled = join(__dirname, '../../node_modules/.kelix-compiled');
const isCompiling = process.env.COMPILE_KELIX !== undefined;
const script = new Script(wrap(readFileSync(filename, 'utf8').replace('#!', '//')), {
  filename,
  cachedData: isCompiling ? undefined : readFileSync(compiled),
});
if (isCompiling) process.on('exit', () => writeFileSync(compiled, script.createCachedData()));
script.runInThisContext()(exports, require, module, filename, join(filename, '..'));
