import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { detectKeep, detectSetup } from '../../config/ecosystems/detect.ts';
import { type ProjectFiles, projectAt } from '../../config/ecosystems/files.ts';
import { detectTestFiles } from '../../config/ecosystems/test-files.ts';
import { configFile, loadConfig } from '../../config/load.ts';
import { PATHS, RUNTIME_RULES } from '../../config/paths.ts';
import type { AdapterName } from '../../config/schema.ts';
import { deniedCommands } from '../../policy/patterns.ts';
import { assetsUnder } from '../../util/assets.ts';
import { encode, readIfThere, readText, writeAtomic, writeFile } from '../../util/files.ts';

const AGENT_EXTRA: Partial<Record<AdapterName, string>> = {
  cmd: '# Your agent, as one command. It gets the prompt on standard input, or as {prompt} or {prompt_file}.\ncommand = ""\n',
  acp: '# Your agent in ACP mode, such as "gemini --acp".\ncommand = ""\n',
  mock: '# Executable scripts, run in name order, one for each iteration.\nmock_dir = ".kelix/mock"\n',
};

const REVIEW = `
[review]
# A fresh agent judges each task, and writes tests from its words. That is one more agent call for each task.
enabled = true
tests = true
`;

/** A script of the owner's may not know how to answer as a reviewer. */
export const getsReview = (adapter: AdapterName): boolean => adapter !== 'cmd' && adapter !== 'mock';

const list = (items: string[]) => `[${items.map((item) => JSON.stringify(item)).join(', ')}]`;

/** Copies the template into .kelix/, and overwrites nothing. Returns the paths that it wrote. */
export function initProject(root: string, adapter: AdapterName, verify: string[], linters: string[]): string[] {
  const project = projectAt(root);
  const [keep, setup] = [detectKeep(project), detectSetup(project, verify)];
  const testFiles = detectTestFiles(project, verify);
  const slots: Record<string, string> = {
    ADAPTER: JSON.stringify(adapter),
    AGENT_EXTRA: AGENT_EXTRA[adapter] ?? '',
    VERIFY: list([...verify, ...linters]),
    KEEP: keep.length ? `keep = ${list(keep)}\n` : '',
    TEST_FILES: testFiles
      ? `# Runs only some test files, which makes mutants quick.\ntest_files = ${JSON.stringify(testFiles)}\n`
      : '',
    REVIEW: getsReview(adapter) ? REVIEW : '',
    SETUP: setup.length
      ? `setup = ${list(setup)}`
      : '# Without this key, Kelix goes by the manifests.\n# setup = ["npm ci"]',
  };
  const hadConfig = configFile(root) !== undefined;
  const files = new Map(assetsUnder('.kelix-template').map(([name, text]) => [`${PATHS.kelix}/${name}`, text]));
  if (hadConfig) files.delete(PATHS.config);
  else
    files.set(
      PATHS.config,
      (files.get(PATHS.config) ?? '').replace(/\{\{(\w+)\}\}/g, (_, name: string) => slots[name] ?? ''),
    );
  if (adapter === 'mock' && !hadConfig) mkdirSync(join(root, '.kelix/mock'), { recursive: true });
  for (const [name, text] of exemptions(project)) files.set(`${PATHS.kelix}/${name}`, text);
  // With the ignore rules that would be six. An agent makes this one when it has something to note.
  if (files.size > 4) files.delete(PATHS.memory);
  const written = [...files].filter(([path]) => !existsSync(join(root, path)));
  for (const [path, text] of written) writeFile(join(root, path), text);
  return [...written.map(([path]) => path), ...addIgnoreRules(root)];
}

/** Takes checks out of the config that `init` has just written. */
export function leaveOut(root: string, red: string[]): void {
  const { commands } = loadConfig(root).verify;
  const kept = `commands = ${list(commands.filter((command) => !red.includes(command)))}`;
  const text = readIfThere(join(root, PATHS.config)) ?? '';
  writeAtomic(
    join(root, PATHS.config),
    text.replace(`commands = ${list(commands)}`, () => `${kept}\n# Left out, since they failed: ${list(red)}`),
  );
}

/** Settings that keep the project's own formatter or linter off Kelix's files, which agents write without it. */
function exemptions(project: ProjectFiles): [name: string, text: string][] {
  const mentions = [
    ...project.list('.'),
    ...['package.json', '../package.json', '../../../package.json', '.pre-commit-config.yaml'].map(project.read),
  ].join('\n');
  const all: [string, string, string][] = [
    ['prettier', '.prettierrc.yaml', '# Prettier leaves this folder alone.\nrequirePragma: true\n'],
    ['markdownlint', '.markdownlint.yaml', '# markdownlint leaves this folder alone.\ndefault: false\n'],
  ];
  return all.filter(([tool]) => mentions.includes(tool)).map(([, name, text]) => [name, text]);
}

function addIgnoreRules(root: string): string[] {
  const path = '.kelix/.gitignore';
  const old = readIfThere(join(root, path)) ?? '';
  const missing = RUNTIME_RULES.filter((rule) => !old.split(/\r?\n/).includes(rule));
  if (missing.length === 0) return [];
  writeFile(join(root, path), `${old.replace(/[^\n]$/, '$&\n')}# What the runner writes.\n${missing.join('\n')}\n`);
  return [path];
}

/** Returns the file that it changed. */
export function switchSandboxOff(root: string): string {
  const file = configFile(root) ?? PATHS.config;
  const { text = '', encoding = 'utf8' } = readText(join(root, file)) ?? {};
  const end = text.includes('\r\n') ? '\r\n' : '\n';
  const edits: [RegExp, string][] = [
    [/^([^#\r\n]*\bsandbox\s*=\s*)["']required["']/m, '$1"off"'],
    [/^\uFEFF?[ \t]*\[\s*security\s*\].*/m, `$&${end}sandbox = "off"`],
    [/^\uFEFF?[ \t]*security\..*/m, `$&${end}security.sandbox = "off"`],
    [/$/, `${end}[security]${end}sandbox = "off"${end}`],
  ];
  const [place, edit] = edits.find(([pattern]) => pattern.test(text)) as [RegExp, string];
  writeAtomic(join(root, file), encode({ text: text.replace(place, edit), encoding }));
  return file;
}

/** Kiro's steering file, agent and hooks, with the deny list of this project's policy. Returns the paths that it wrote. */
export function installKiro(root: string): string[] {
  const missing = assetsUnder('integrations/kiro').filter(([name]) => !existsSync(join(root, '.kiro', name)));
  for (const [name, text] of missing) {
    const list = () =>
      JSON.stringify(deniedCommands(loadConfig(root).security.deny_extra), null, 2).replaceAll('\n', '\n      ');
    writeFile(join(root, '.kiro', name), text.replace(/(?<="deniedCommands": )\[\]/, list));
  }
  return missing.map(([name]) => `.kiro/${name}`);
}
