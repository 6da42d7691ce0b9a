import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import stripJsonComments from 'strip-json-comments';
import { HOOK_TIMEOUT_SECONDS } from '../../policy/hook.ts';
import { geminiHome } from '../../sandbox/accounts.ts';
import type { Usage } from '../../state/ledger.ts';
import { namesIn, parseJson, readIfThere, writeFile } from '../../util/files.ts';
import { classify } from '../failures.ts';
import { failure, type Json, jsonReader, toolCall } from '../json.ts';
import type { Adapter, AgentEvent, AgentSettings } from '../types.ts';

export function gemini({ args, model }: AgentSettings): Adapter {
  return {
    program: 'gemini',
    reports: ['tokens'],
    hooked: true,
    launch({ prompt, scratch, hook }) {
      createTemporaryHome(join(scratch, '.gemini'), hook);
      const flags = [
        '--output-format',
        'stream-json',
        '--approval-mode',
        'yolo',
        '--skip-trust',
        ...(model ? ['--model', model] : []),
      ];
      // It reads settings before flags. Started once, and untrusted until then, it never loads the repository's.
      const env = { GEMINI_CLI_HOME: scratch, GEMINI_CLI_NO_RELAUNCH: 'true', GEMINI_CLI_TRUST_WORKSPACE: '' };
      return { args: [...flags, ...args], input: prompt, env };
    },
    reader: () => jsonReader(createReader(), httpStatusOf),
  };
}

/** It exits with the HTTP status, modulo 256. */
function httpStatusOf(exitCode: number): number | undefined {
  if (exitCode === 41) return 401;
  return exitCode > 143 ? exitCode + 256 : undefined;
}

/** A home for one call, with the owner's login and settings. What Gemini decides to remember is deleted with it. */
function createTemporaryHome(folder: string, hook: string): void {
  const home = geminiHome();
  mkdirSync(folder);
  for (const name of namesIn(home)) {
    if (name === 'GEMINI.md') writeFile(join(folder, name), readIfThere(join(home, name)) ?? '');
    else if (!/^(settings\.json.*|tmp|history|projects\.json|trustedFolders\.json|installation_id)$/.test(name))
      symlinkSync(join(home, name), join(folder, name));
  }
  const own =
    parseJson<{ security?: object; hooks?: { BeforeTool?: object[] } }>(
      stripJsonComments(readIfThere(join(home, 'settings.json')) ?? ''),
    ) ?? {};
  const policyHook = {
    matcher: 'run_shell_command|read_file',
    hooks: [{ type: 'command', command: hook, timeout: HOOK_TIMEOUT_SECONDS * 1000 }],
  };
  const settings = {
    ...own,
    security: { ...own.security, folderTrust: { enabled: true } },
    hooksConfig: { enabled: true },
    hooks: { ...own.hooks, BeforeTool: [policyHook, ...(own.hooks?.BeforeTool ?? [])] },
  };
  writeFile(join(folder, 'settings.json'), JSON.stringify(settings));
}

function createReader(): (event: Json) => AgentEvent[] {
  // Text comes in pieces, which may split a word or a secret. The prompt is echoed too, as the user's message.
  let said = '';
  const flush = (): AgentEvent[] => {
    const text = said;
    said = '';
    return text ? [{ type: 'text', text }] : [];
  };
  return (event) => {
    switch (event.text('type')) {
      case 'init':
        return [{ type: 'model', model: event.text('model') }];
      case 'message':
        if (event.text('role') === 'assistant') said += event.text('content');
        return said.length > 1_000_000 ? flush() : [];
      case 'tool_use':
        return [...flush(), toolCall(event.text('tool_name'), event.at('parameters'))];
      case 'tool_result':
        return [
          {
            type: 'tool_result',
            ok: event.text('status') === 'success',
            output: event.text('output') || event.text('error.message'),
          },
        ];
      case 'error':
        return [{ type: 'aside', text: event.text('message') }];
      case 'result': {
        // Read before the flush, which empties the text.
        const ending = readEnding(event, said);
        return [...flush(), { type: 'usage', usage: readUsage(event) }, ending];
      }
      default:
        return [];
    }
  };
}

function readUsage(event: Json): Usage {
  const [all, cacheRead] = [event.number('stats.input_tokens'), event.number('stats.cached')];
  return {
    input: all === null ? null : Math.max(0, all - (cacheRead ?? 0)),
    output: event.number('stats.output_tokens'),
    cacheRead,
    cacheWrite: null,
    costUsd: null,
  };
}

function readEnding(event: Json, said: string): AgentEvent {
  if (event.text('status') === 'success') return { type: 'final', text: said };
  const cause = classify(event.text('error.message'));
  // An error that its text does not explain is left to the exit code.
  return cause.kind === 'other' ? { type: 'aside', text: cause.message } : failure(cause);
}
