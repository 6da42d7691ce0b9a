// npm runs this on install. A global install from git arrives without dev dependencies, so it fetches its own.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const env = { ...process.env, npm_config_global: 'false', npm_config_dry_run: 'false' };
const npm = (...args) => execFileSync('npm', args, { stdio: ['ignore', 2, 2], env });

if (!existsSync('node_modules/tsx')) npm('ci', '--ignore-scripts', '--include=dev', '--prefix', '.');
npm('run', '--silent', 'build');
