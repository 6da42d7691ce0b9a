import { join } from 'node:path';
import { HOOK_TIMEOUT_SECONDS } from '../../policy/hook.ts';
import { writeFile } from '../../util/files.ts';
import { classify } from '../failures.ts';
import { failure, type Json, jsonReader, toolCall } from '../json.ts';
import type { Adapter, AgentEvent, AgentSettings } from '../types.ts';

export function copilot({ args, model }: AgentSettings): Adapter {
  return {
    program: 'copilot',
    hooked: true,
    launch({ prompt, scratch, hook }) {
      // A plugin is the one place for a hook that is neither the owner's home nor the repository.
      const plugin = join(scratch, 'plugin');
      const hooks = { PreToolUse: [{ type: 'command', bash: withReason(hook), timeoutSec: HOOK_TIMEOUT_SECONDS }] };
      writeFile(join(plugin, 'plugin.json'), JSON.stringify({ name: 'kelix-policy', hooks: 'hooks.json' }));
      writeFile(join(plugin, 'hooks.json'), JSON.stringify({ version: 1, hooks }));
      const flags = [
        '--allow-all-tools',
        '--allow-all-paths',
        '--no-ask-user',
        '--no-auto-update',
        '--output-format',
        'json',
      ];
      // Its built-in server could act on GitHub with the owner's login.
      flags.push('--disable-builtin-mcps', '--plugin-dir', plugin);
      return { args: [...flags, ...(model ? ['--model', model] : []), ...args], input: prompt };
    },
    reader: () => jsonReader(createReader()),
  };
}

/** It tells the model why only if the hook says so in JSON. */
const withReason = (hook: string): string =>
  `why=$(${hook} 2>&1) || printf '{"permissionDecision":"deny","permissionDecisionReason":"%s"}' "$(printf %s "$why" | LC_ALL=C tr -cd 'A-Za-z0-9 .,:_/()-')"`;

function createReader(): (event: Json) => AgentEvent[] {
  let last = '';
  return (event) => {
    const data = event.at('data');
    switch (event.text('type')) {
      case 'model.call_start':
        return [{ type: 'model', model: data.text('model') }];
      case 'assistant.message':
        last = data.text('content');
        return last ? [{ type: 'text', text: last }] : [];
      case 'tool.execution_start':
        return [toolCall(data.text('toolName'), data.at('arguments'))];
      case 'tool.execution_complete':
        return [
          {
            type: 'tool_result',
            ok: data.is('success'),
            output: data.text('result.content') || data.text('error.message'),
          },
        ];
      case 'session.error':
        return [failure(classify(data.text('message'), data.number('statusCode') ?? undefined))];
      case 'result':
        return event.number('exitCode') ? [] : [{ type: 'final', text: last }];
      default:
        return [];
    }
  };
}
