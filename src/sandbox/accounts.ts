import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { AdapterName } from '../config/schema.ts';
import { readIfThere } from '../util/files.ts';

/** How an agent CLI is paid for and what it keeps on disk, whichever way it is started. */
export interface Account {
  /** The variables that hold its own key, the preferred one first. */
  keys: string[];
  /** Where it keeps a login. */
  logins: string[];
  /** The command that logs in. */
  login: string;
  /** Folders that it has to write. */
  state: string[];
  /** What in those would steer the owner's own sessions. A folder ends in a slash. */
  settings: string[];
}

const home = (path: string) => join(homedir(), path);
const named = (variable: string, fallback: string) => process.env[variable] || home(fallback);
const inside = (folder: string, names: string) => names.split(' ').map((name) => join(folder, name));
const AWS_KEYS = ['AWS_BEARER_TOKEN_BEDROCK', 'AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'];
const GOOGLE_KEYS = ['GOOGLE_GENERATIVE_AI_API_KEY', 'GEMINI_API_KEY'];

/** What a command of the owner's own may need to reach its model. */
export const MODEL_KEYS = ['ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'OPENROUTER_API_KEY', ...GOOGLE_KEYS];

export const geminiHome = (): string => join(named('GEMINI_CLI_HOME', ''), '.gemini');

export const ACCOUNTS: Partial<Record<AdapterName, (model: string) => Account>> = {
  claude() {
    const folder = named('CLAUDE_CONFIG_DIR', '.claude');
    const { CLAUDE_CODE_USE_BEDROCK: bedrock, CLAUDE_CODE_USE_VERTEX: vertex } = process.env;
    const cloud = [...(bedrock ? AWS_KEYS : []), ...(vertex ? ['GOOGLE_APPLICATION_CREDENTIALS'] : [])];
    return {
      keys: [
        'ANTHROPIC_API_KEY',
        'ANTHROPIC_AUTH_TOKEN',
        'CLAUDE_CODE_OAUTH_TOKEN',
        'ANTHROPIC_FOUNDRY_API_KEY',
        ...cloud,
      ],
      logins: [
        join(folder, '.credentials.json'),
        ...(bedrock ? [home('.aws')] : []),
        ...(vertex ? [home('.config/gcloud')] : []),
      ],
      login: 'claude auth login',
      state: [folder],
      settings: inside(
        folder,
        'settings.json settings.local.json .claude.json CLAUDE.md hooks/ commands/ agents/ skills/ plugins/ rules/ local/',
      ),
    };
  },
  codex() {
    const folder = named('CODEX_HOME', '.codex');
    const providers = (readIfThere(join(folder, 'config.toml')) ?? '').match(/(?<=\benv_key\s*=\s*["'])\w+/g) ?? [];
    return {
      keys: ['CODEX_API_KEY', 'OPENAI_API_KEY', 'AZURE_OPENAI_API_KEY', ...providers],
      logins: [join(folder, 'auth.json')],
      login: 'codex login',
      state: [folder],
      settings: inside(
        folder,
        'config.toml hooks.json AGENTS.md AGENTS.override.md .env rules/ prompts/ skills/ plugins/',
      ),
    };
  },
  gemini() {
    const logins = [join(geminiHome(), 'oauth_creds.json')];
    // Each call gets a home of its own, so only the login is ever written.
    return {
      keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
      logins,
      login: 'gemini',
      state: logins.filter(existsSync),
      settings: [],
    };
  },
  opencode(model) {
    const provider = model.split('/')[0]?.toUpperCase().replace(/\W/g, '_');
    const data = join(named('XDG_DATA_HOME', '.local/share'), 'opencode');
    const state = join(named('XDG_STATE_HOME', '.local/state'), 'opencode');
    return {
      keys:
        provider === 'GOOGLE' ? GOOGLE_KEYS : provider ? [`${provider}_API_KEY`] : ['OPENCODE_API_KEY', ...MODEL_KEYS],
      logins: [join(data, 'auth.json')],
      login: 'opencode auth login',
      state: [data, state],
      // It does not start unless that ignore file exists or can be made.
      settings: inside(named('XDG_CONFIG_HOME', '.config'), 'opencode/ opencode/.gitignore'),
    };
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
