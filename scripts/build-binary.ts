import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, rmSync, writeFileSync } from 'node:fs';

// A copy of this Node with the bundle inside: a single executable application.
const [binary, blob, config] = ['dist/kelix', 'dist/sea.blob', 'dist/sea.json'];
const isMac = process.platform === 'darwin';
const run = (file: string, ...args: string[]) => execFileSync(file, args, { stdio: 'pipe' });

writeFileSync(
  config,
  JSON.stringify({ main: 'dist/kelix.cjs', output: blob, disableExperimentalSEAWarning: true, useCodeCache: true }),
);
run(process.execPath, '--experimental-sea-config', config);
rmSync(binary, { force: true });
copyFileSync(process.execPath, binary);
chmodSync(binary, 0o755);
if (isMac) run('codesign', '--remove-signature', binary);
const fuse = ['--sentinel-fuse', 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2'];
run('postject', binary, 'NODE_SEA_BLOB', blob, ...fuse, ...(isMac ? ['--macho-segment-name', 'NODE_SEA'] : []));
if (isMac) run('codesign', '--sign', '-', binary);
for (const file of [blob, config]) rmSync(file);
console.log(`Built ${binary}`);
