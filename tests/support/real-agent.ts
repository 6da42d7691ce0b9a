import { mkdirSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { scriptedModel } from './model.ts';
import { project } from './project.ts';

const platform = `${process.platform}-${process.arch}`;
const KEY = 'made-up-key-for-the-scripted-model';

// Each CLI's installed copy, and the settings that keep it on loopback.
const CLIS = {
  claude: (url) => ({
    bin: `@anthropic-ai/claude-code-${platform}/claude`,
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_AUTOUPDATER: '1',
      DISABLE_TELEMETRY: '1',
    },
  }),
  codex: (url) => ({
    bin: '@openai/codex/bin/codex.js',
    env: { OPENAI_API_KEY: KEY },
    home: {
      '.codex/config.toml': `model_provider = "scripted"\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false\n[features]\nplugins = false\napps = false\n[model_providers.scripted]\nname = "scripted"\nbase_url = "${url}/v1"\nenv_key = "OPENAI_API_KEY"\nwire_api = "responses"\n`,
    },
  }),
  gemini: (url) => ({
    bin: '@google/gemini-cli/bundle/gemini.js',
    model: 'gemini-2.5-pro',
    env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY },
    home: {
      '.gemini/settings.json': `// with a comment\n${JSON.stringify({ security: { auth: { selectedType: 'gemini-api-key' } }, privacy: { usageStatisticsEnabled: false }, telemetry: { enabled: false }, general: { enableAutoUpdate: false } })}`,
    },
  }),
  opencode: (url) => ({
    bin: `opencode-${platform}/bin/opencode`,
    model: 'anthropic/claude-sonnet-4-5',
    env: {
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        share: 'disabled',
        provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: KEY } } },
      }),
      npm_config_offline: 'true',
      ...Object.fromEntries(
        ['AUTOUPDATE', 'MODELS_FETCH', 'LSP_DOWNLOAD', 'DEFAULT_PLUGINS'].map((name) => [
          `OPENCODE_DISABLE_${name}`,
          '1',
        ]),
      ),
    },
  }),
  copilot: (url) => ({
    bin: `@github/copilot-${platform}/copilot`,
    env: {
      COPILOT_OFFLINE: 'true',
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: KEY,
      COPILOT_MODEL: 'gpt-4.1',
    },
  }),
  pi: (url) => ({
    bin: '.bin/pi',
    model: 'scripted/model',
    env: { PI_OFFLINE: '1', PI_TELEMETRY: '0' },
    home: {
      '.pi/agent/models.json': JSON.stringify({
        providers: {
          scripted: {
            baseUrl: `${url}/v1`,
            apiKey: KEY,
            api: 'openai-completions',
            models: [{ id: 'model', cost: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 } }],
          },
        },
      }),
    },
  }),
};

/** A project whose agent is the real CLI, talking to a scripted model. */
export async function realAgent(name, script, options = {}) {
  const { url, requests } = await scriptedModel((call) => script(call, p));
  const { bin, env, model = '', home = {} } = CLIS[name](url);
  const p = project({
    ...options,
    agentConfig: options.agentConfig ?? `adapter = "${name}"\nmodel = "${model}"`,
    env: { SHELL: '/bin/bash', KELIX_SANDBOX: 'required', ...env, ...options.env },
  });
  mkdirSync(`${p.scratch}/bin`);
  symlinkSync(resolve('.agent-clis/node_modules', bin), `${p.scratch}/bin/${name}`);
  for (const [path, text] of Object.entries(home)) p.write(`${p.home}/${path}`, text);
  return Object.assign(p, { requests });
}

/** A model that has the project's scripted agent do the task, and then says so. */
export const works = ({ turn }, p) =>
  turn === 0 ? { run: `bash ${p.scratch}/agent.sh </dev/null` } : { say: 'RATIONALE: it is done\nA private musing.' };
