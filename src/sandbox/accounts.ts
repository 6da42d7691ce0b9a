import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { AdapterName } from '../config/schema.ts';
import { parseJson, readIfThere } from '../util/files.ts';
import type { Account } from './account.ts';
import { isOn, withClouds } from './clouds.ts';

const home = (path: string) => join(homedir(), path);
const named = (variable: string, fallback: string) => process.env[variable] || home(fallback);
const inside = (folder: string, names: string) => names.split(' ').map((name) => join(folder, name));
const GOOGLE_KEYS = ['GOOGLE_GENERATIVE_AI_API_KEY', 'GEMINI_API_KEY'];

/** What a command of the owner's own may need to reach its model. */
export const MODEL_KEYS = ['ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'OPENROUTER_API_KEY', ...GOOGLE_KEYS];

const cloudsOf = (model: string) => ({
  bedrock: model.startsWith('amazon-bedrock/'),
  vertex: model.startsWith('google-vertex'),
});

export const geminiHome = (): string => join(named('GEMINI_CLI_HOME', ''), '.gemini');

export const ACCOUNTS: Partial<Record<AdapterName, (model: string) => Account>> = {
  claude() {
    const folder = named('CLAUDE_CONFIG_DIR', '.claude');
    // Its wizards save their choice in the user's settings.
    const env = {
      ...process.env,
      ...parseJson<{ env?: NodeJS.ProcessEnv }>(readIfThere(join(folder, 'settings.json')))?.env,
    };
    const account = {
      keys: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_FOUNDRY_API_KEY'],
      logins: [join(folder, '.credentials.json')],
      login: 'claude auth login',
      state: [folder],
      settings: inside(
        folder,
        'settings.json settings.local.json .claude.json CLAUDE.md hooks/ commands/ agents/ skills/ plugins/ rules/ local/',
      ),
    };
    return withClouds(account, {
      bedrock: isOn(env.CLAUDE_CODE_USE_BEDROCK),
      vertex: isOn(env.CLAUDE_CODE_USE_VERTEX),
    });
  },
  codex() {
    const folder = named('CODEX_HOME', '.codex');
    const config = readIfThere(join(folder, 'config.toml')) ?? '';
    const providers = config.match(/(?<=\benv_key\s*=\s*["'])\w+/g) ?? [];
    const account = {
      keys: ['CODEX_API_KEY', 'OPENAI_API_KEY', 'AZURE_OPENAI_API_KEY', ...providers],
      logins: [join(folder, 'auth.json')],
      login: 'codex login',
      state: [folder],
      settings: inside(
        folder,
        'config.toml hooks.json AGENTS.md AGENTS.override.md .env rules/ prompts/ skills/ plugins/',
      ),
    };
    return withClouds(account, { bedrock: /^\s*model_provider\s*=.*bedrock/m.test(config) });
  },
  gemini() {
    const logins = [join(geminiHome(), 'oauth_creds.json')];
    // Each call gets a home of its own, so only the login is ever written.
    const account = {
      keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
      logins,
      login: 'gemini',
      state: logins.filter(existsSync),
      settings: [],
    };
    return withClouds(account, {
      vertex:
        isOn(process.env.GOOGLE_GENAI_USE_VERTEXAI) ||
        /"vertex-ai"/.test(readIfThere(join(geminiHome(), 'settings.json')) ?? ''),
    });
  },
  opencode(model) {
    const provider = model.split('/')[0]?.toUpperCase().replace(/\W/g, '_');
    const data = join(named('XDG_DATA_HOME', '.local/share'), 'opencode');
    const state = join(named('XDG_STATE_HOME', '.local/state'), 'opencode');
    const account = {
      keys:
        provider === 'GOOGLE' ? GOOGLE_KEYS : provider ? [`${provider}_API_KEY`] : ['OPENCODE_API_KEY', ...MODEL_KEYS],
      logins: [join(data, 'auth.json')],
      login: 'opencode auth login',
      state: [data, state],
      // It does not start unless that ignore file exists or can be made.
      settings: inside(named('XDG_CONFIG_HOME', '.config'), 'opencode/ opencode/.gitignore'),
    };
    return withClouds(account, cloudsOf(model));
  },
  copilot() {
    const folder = named('COPILOT_HOME', '.copilot');
    return {
      // Not GH_TOKEN, which is made for more than a model.
      keys: ['COPILOT_GITHUB_TOKEN', 'COPILOT_PROVIDER_API_KEY', 'COPILOT_PROVIDER_BEARER_TOKEN'],
      logins: [join(folder, 'config.json')],
      login: 'copilot login',
      state: [folder],
      settings: inside(
        folder,
        'settings.json mcp-config.json copilot-instructions.md hooks/ agents/ skills/ extensions/ installed-plugins/',
      ),
    };
  },
  pi(model) {
    const folder = named('PI_CODING_AGENT_DIR', '.pi/agent');
    const provider = model.includes('/') ? [`${model.split('/')[0]?.toUpperCase().replace(/\W/g, '_')}_API_KEY`] : [];
    const account = {
      keys: [...new Set([...provider, ...MODEL_KEYS])],
      logins: [join(folder, 'auth.json')],
      login: 'pi',
      state: [folder],
      settings: inside(
        folder,
        'settings.json models.json AGENTS.md SYSTEM.md APPEND_SYSTEM.md extensions/ skills/ prompts/ bin/',
      ),
    };
    return withClouds(account, cloudsOf(model));
  },
  kiro() {
    const data = home(process.platform === 'darwin' ? 'Library/Application Support/kiro-cli' : '.local/share/kiro-cli');
    return {
      keys: ['KIRO_API_KEY'],
      logins: [join(data, 'data.sqlite3')],
      login: 'kiro-cli login',
      state: [data, home('.kiro')],
      settings: [...inside(home('.kiro'), 'agents/ settings/ steering/ hooks/ skills/'), join(data, 'shell/')],
    };
  },
  cursor: () => ({
    keys: ['CURSOR_API_KEY'],
    logins: [home('.config/cursor/auth.json')],
    login: 'cursor-agent login',
    state: [home('.cursor'), home('.config/cursor')],
    settings: inside(home('.cursor'), 'cli-config.json hooks.json mcp.json rules/ commands/ extensions/'),
  }),
};
