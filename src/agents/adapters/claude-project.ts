import { readFileSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { globSync } from 'tinyglobby';
import { parseDocument } from 'yaml';
import { isCredentialFile } from '../../policy/denials.ts';
import { HOOK_TIMEOUT_SECONDS } from '../../policy/hook.ts';
import { KelixError } from '../../util/errors.ts';
import { isWithin, MB, parseJson, readLinked, readText, writeFile } from '../../util/files.ts';
import { some } from '../../util/text.ts';

// Claude Code runs without the repository's settings, which could run hooks or redirect the key. This passes on the rest.

interface Settings {
  hooks?: { PreToolUse?: object[] };
}

/** The owner's `--settings`, and their other arguments. A second `--settings` would replace the policy's. */
export function splitSettings(root: string, args: string[]): { own: Settings; rest: string[] } {
  const words = args.flatMap((arg) => (arg.startsWith('--settings=') ? ['--settings', arg.slice(11)] : arg));
  const rest = words.filter((word, at) => word !== '--settings' && words[at - 1] !== '--settings');
  const given = words.includes('--settings') ? (words[words.lastIndexOf('--settings') + 1] ?? '') : '{}';
  const own = parseJson<Settings>(given.trim().startsWith('{') ? given : readText(resolve(root, given), MB)?.text);
  if (!own) throw new KelixError('--settings in [agent] args must be followed by JSON, or by a file that holds it.');
  return { own, rest };
}

export function withPolicy(own: Settings, hook: string): object {
  const hooks = [{ type: 'command', command: hook, timeout: HOOK_TIMEOUT_SECONDS, onFailure: 'block' }];
  const PreToolUse = [{ matcher: 'Bash|Read|Grep', hooks }, ...(own.hooks?.PreToolUse ?? [])];
  return { ...own, disableAllHooks: false, hooks: { ...own.hooks, PreToolUse } };
}

/** From the owner's checkout, since an agent could make the worktree's file start anything. */
export function listedServers(root: string, names: string[]): Record<string, unknown> {
  if (names.length === 0) return {};
  const { mcpServers = {} } =
    parseJson<{ mcpServers?: Record<string, unknown> }>(readText(join(root, '.mcp.json'), MB)?.text) ?? {};
  const unknown = names.filter((name) => !Object.hasOwn(mcpServers, name));
  if (unknown.length)
    throw new KelixError(
      `[agent] mcp_servers names ${some(unknown)}, which .mcp.json does not have. Add it there, or remove it.`,
    );
  return Object.fromEntries(names.map((name) => [name, mcpServers[name]]));
}

const INSTRUCTIONS = ['CLAUDE.md', 'CLAUDE.local.md', '.claude/CLAUDE.md', '.claude/rules/**/*.md'];

/** The flags that bring the worktree's instructions and skills, and those that only the owner's checkout has. */
export function projectFlags({ root, cwd, scratch }: Record<'root' | 'cwd' | 'scratch', string>): string[] {
  const [local, plugin] = [join(scratch, 'local'), join(scratch, 'project')];
  const inWorktree = new Set(filesIn(cwd, INSTRUCTIONS));
  const ownersOnly = filesIn(root, INSTRUCTIONS).filter((path) => !inWorktree.has(path));
  for (const path of ownersOnly)
    writeFile(join(local, path.replace('CLAUDE.local.md', '.claude/rules/local.md')), readLinked(root, path) ?? '');
  const skills = [root, cwd].flatMap((folder) => copySkills(folder, plugin));
  if (skills.length) writeFile(join(plugin, '.claude-plugin/plugin.json'), JSON.stringify({ name: 'project' }));
  return ['--add-dir', cwd, ...(ownersOnly.length ? [local] : []), ...(skills.length ? ['--plugin-dir', plugin] : [])];
}

const KEEPS_SECRETS = /\/(\.git\/|(\.env(\.local)?|\.npmrc)$)/;

/** These are copied outside the sandbox, so a link could hand the agent a file that the sandbox hides. */
const filesIn = (cwd: string, patterns: string[]): string[] =>
  globSync(patterns, { cwd, dot: true, ignore: ['**/node_modules'] }).filter((path) => {
    const [top, real] = [realpathSync(cwd), realpathSync(join(cwd, path))];
    const isSecret = KEEPS_SECRETS.test(real.slice(top.length)) || isCredentialFile(real, { cwd, readable: [] });
    return isWithin(top, real) && !isSecret && statSync(real).size < 5 * MB;
  });

function copySkills(folder: string, plugin: string): string[] {
  const paths = filesIn(folder, ['.claude/skills/*/**']);
  for (const path of paths) {
    const from = join(folder, path);
    const content = path.endsWith('/SKILL.md') ? withoutHooks(readLinked(folder, path) ?? '') : readFileSync(from);
    writeFile(join(plugin, path.replace('.claude/', '')), content, statSync(from).mode | 0o600);
  }
  return paths;
}

/** A skill may declare hooks of its own. */
const withoutHooks = (skill: string): string =>
  skill.replace(/^\s*---\s*\n(.*?)\r?\n---/s, (whole, front: string) => {
    if (!/hooks["']?\s*:/.test(front)) return whole;
    const document = parseDocument(front);
    document.delete('hooks');
    return document.errors.length ? '' : `---\n${document}---`;
  });
