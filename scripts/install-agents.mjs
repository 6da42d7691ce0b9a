// Installs pinned copies of the agent CLIs for the tests, without running any of their install scripts.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';

const platform = `${process.platform}-${process.arch}`;
const dependencies = {
  [`@anthropic-ai/claude-code-${platform}`]: '2.1.358',
  '@openai/codex': '0.177.3',
  '@google/gemini-cli': '0.72.0',
  [`opencode-${platform}`]: '1.19.5',
  '@github/copilot': '1.0.102',
  '@earendil-works/pi-coding-agent': '0.74.2',
};
const manifest = JSON.stringify({ private: true, dependencies });
const stamp = '.agent-clis/installed';

if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== manifest) {
  mkdirSync('.agent-clis', { recursive: true });
  writeFileSync('.agent-clis/package.json', manifest);
  execFileSync('npm', ['install', '--prefix', '.agent-clis', '--ignore-scripts', '--prefer-offline'], {
    stdio: 'inherit',
  });
  writeFileSync(stamp, manifest);
}
