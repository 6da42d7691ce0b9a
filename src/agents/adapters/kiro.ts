import { homedir, tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { execaSync } from 'execa';
import { HOOK_TIMEOUT_SECONDS } from '../../policy/hook.ts';
import { deniedCommands } from '../../policy/patterns.ts';
import { parseJson, readIfThere } from '../../util/files.ts';
import { lastLines, plain, tail } from '../../util/text.ts';
import { classify } from '../failures.ts';
import { failure } from '../json.ts';
import { plainReader } from '../plain.ts';
import type { Adapter, AgentEvent, AgentSettings, Reader } from '../types.ts';
import { errorOfKiro } from './kiro-errors.ts';

export function kiro({ root, args, model, denyExtra, bin }: AgentSettings): Adapter {
  const program = bin || 'kiro-cli';
  const at = args.indexOf('--agent');
  const chosen = at < 0 ? undefined : args[at + 1];
  const own = [root, homedir()]
    .map((folder) => chosen && parseJson<KiroAgent>(readIfThere(join(folder, `.kiro/agents/${chosen}.json`))))
    .find(Boolean);
  // The owner's agent goes on under Kelix's name, so that their file in the worktree stays as it is.
  const name = chosen && !own ? basename(chosen) : 'kelix-run';
  const rest = at < 0 ? args : args.toSpliced(at, 2);
  return {
    program,
    hooked: rest.includes('--v3') ? undefined : true,
    launch: ({ prompt, hook }) => ({
      args: [
        'chat',
        ...(rest.some((arg) => /^--(v\d|agent-engine)/.test(arg)) || !defaultsToV3(program) ? [] : ['--v2']),
        '--no-interactive',
        '--trust-all-tools',
        '--agent',
        name,
        ...(model ? ['--model', model] : []),
        ...rest,
      ],
      input: prompt,
      env: { KIRO_LOG_NO_COLOR: process.env.KIRO_LOG_NO_COLOR ?? '1' },
      files: {
        [`.kiro/agents/${name}.json`]: JSON.stringify({ ...guarded(own || DEFAULT_AGENT, denyExtra, hook), name }),
      },
    }),
    reader: createReader,
  };
}

/** The policy is written for the V2 engine. From 3.0 another is the default, and before that the flag is unknown. */
function defaultsToV3(program: string): boolean {
  const { stdout = '' } = execaSync(program, ['--version'], {
    cwd: tmpdir(),
    reject: false,
    timeout: 20_000,
    stdin: 'ignore',
  });
  return Number(/(\d+)\.\d+\.\d+/.exec(stdout)?.[1]) >= 3;
}

interface KiroAgent {
  toolsSettings?: { shell?: { deniedCommands?: string[] } };
  hooks?: { preToolUse?: object[] };
  [key: string]: unknown;
}

const DEFAULT_AGENT = {
  tools: ['*'],
  resources: ['file://AGENTS.md', 'file://.kiro/steering/**/*.md'],
  includeMcpJson: true,
};

function guarded(agent: KiroAgent, denyExtra: string[], hook: string): KiroAgent {
  const { toolsSettings, hooks } = agent;
  const denied = [...new Set([...(toolsSettings?.shell?.deniedCommands ?? []), ...deniedCommands(denyExtra)])];
  const guard = { matcher: 'execute_bash', command: hook, timeout_ms: HOOK_TIMEOUT_SECONDS * 1000 };
  return {
    ...agent,
    toolsSettings: { ...toolsSettings, shell: { ...toolsSettings?.shell, deniedCommands: denied } },
    hooks: { ...hooks, preToolUse: [guard, ...(hooks?.preToolUse ?? [])] },
  };
}

const LOGIN_FLOW =
  /^\W*(opening (the |your )?browser|logging in|confirm the following code|select login method|open this url)/im;
const SETUP_EXITS: Record<number, string> = {
  3: 'a required MCP server did not start',
  4: 'the agent named in its arguments was not found',
};

function createReader(): Reader {
  // It colours its answer and starts it with "> ", even in a pipe.
  const reader = plainReader((text) => plain(text).replace(/^> /gm, ''));
  let answered = false;
  const ends = { stdout: '', stderr: '' };
  return {
    structured: false,
    lines(text, stream) {
      const clean = plain(text);
      // With no key at all it waits for ever in a login flow.
      if (!answered && !/^> /m.test(clean) && LOGIN_FLOW.test(clean))
        return [failure({ kind: 'auth', message: 'Kiro asked for a login' }, true)];
      if (stream === 'stdout') answered ||= clean.trim() !== '';
      ends[stream] = tail(ends[stream] + clean, 16_000);
      return [...reader.lines(text, stream), ...(stream === 'stderr' ? ignoredModel(clean) : [])];
    },
    end(exitCode) {
      const setup = SETUP_EXITS[exitCode ?? 0];
      if (setup) return [failure({ kind: 'setup', message: `Kiro exited with ${exitCode}: ${setup}` })];
      const error = exitCode === undefined ? undefined : errorOfKiro(ends);
      if (error) return [failure(error)];
      if (exitCode !== 0 || answered) return reader.end(exitCode);
      // With a bad key it exits 0 and answers nothing.
      const cause = classify(lastLines(ends.stderr, 6));
      return [
        failure(
          cause.kind === 'other'
            ? { kind: 'auth', message: `Kiro answered nothing, as it does with a bad key. ${cause.message}`.trim() }
            : cause,
        ),
      ];
    },
  };
}

function ignoredModel(stderr: string): AgentEvent[] {
  const model = /^\[warn\] failed to set model '([^'\n]{1,100})'/m.exec(stderr)?.[1];
  if (!model) return [];
  const message = `Kiro ignored the model ${model}, and used its default. Set chat.defaultModel in ~/.kiro/settings/cli.json instead.`;
  return [
    { type: 'model', model: null },
    { type: 'warning', message },
  ];
}
