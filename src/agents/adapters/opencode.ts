import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { addUsage, UNKNOWN_USAGE, type Usage } from '../../state/ledger.ts';
import { asset } from '../../util/assets.ts';
import { parseJson, writeFile } from '../../util/files.ts';
import { classify } from '../failures.ts';
import { failure, type Json, jsonReader, retrying, toolCall } from '../json.ts';
import type { Adapter, AgentEvent, AgentSettings } from '../types.ts';

export function opencode({ args, model }: AgentSettings): Adapter {
  return {
    program: 'opencode',
    reports: ['cost', 'tokens'],
    hooked: true,
    launch({ prompt, cwd, scratch, hook }) {
      const plugin = join(scratch, 'kelix-plugin.mjs');
      writeFile(plugin, asset('assets/opencode-plugin.mjs'));
      const own =
        parseJson<{ plugin?: string[]; instructions?: string[]; permission?: object }>(
          process.env.OPENCODE_CONFIG_CONTENT,
        ) ?? {};
      const guide = ['AGENTS.md', 'CLAUDE.md']
        .map((name) => join(cwd, name))
        .filter(existsSync)
        .slice(0, 1);
      const config = {
        ...own,
        // A plugin that fails to load is ignored with no error, so the shell is denied until the plugin allows it.
        permission: { ...own.permission, bash: { '**': 'deny' } },
        plugin: [...(own.plugin ?? []), pathToFileURL(plugin).href],
        instructions: [...(own.instructions ?? []), ...guide],
      };
      // A repository's opencode.json could override the permissions, and OpenCode would write to it.
      const env = {
        OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
        OPENCODE_DISABLE_PROJECT_CONFIG: '1',
        KELIX_HOOK: hook,
      };
      // Without a title it would make a paid model call to write one.
      return {
        args: ['run', '--format', 'json', '--auto', '--title', 'kelix', ...(model ? ['--model', model] : []), ...args],
        input: prompt,
        env,
      };
    },
    reader: () => jsonReader(createReader()),
  };
}

function createReader(): (event: Json) => AgentEvent[] {
  let usage = UNKNOWN_USAGE;
  let last = '';
  return (event) => {
    const part = event.at('part');
    switch (event.text('type')) {
      case 'text':
        last = part.text('text');
        return [{ type: 'text', text: last }];
      case 'tool_use':
        return [
          toolCall(part.text('tool'), part.at('state.input')),
          {
            type: 'tool_result',
            ok: part.text('state.status') === 'completed',
            output: part.text('state.output') || part.text('state.error'),
          },
        ];
      case 'step_finish':
        usage = addUsage(usage, readUsage(part));
        return [
          { type: 'usage', usage },
          ...(part.text('reason') === 'stop' ? [{ type: 'final' as const, text: last }] : []),
        ];
      case 'retry':
        return retrying(
          classify(event.text('message')),
          event.number('attempt') ?? 1,
          (event.number('next') ?? 0) - Date.now(),
        );
      case 'error':
        return [readError(event)];
      default:
        return [];
    }
  };
}

function readUsage(part: Json): Usage {
  const tokens = (name: string) => part.number(`tokens.${name}`);
  const output = tokens('output');
  return {
    input: tokens('input'),
    output: output === null ? null : output + (tokens('reasoning') ?? 0),
    cacheRead: tokens('cache.read'),
    cacheWrite: tokens('cache.write'),
    // It prices a model that it does not know at zero.
    costUsd: part.number('cost') || null,
  };
}

function readError(event: Json): AgentEvent {
  const name = event.text('error.name');
  const cause = classify(event.text('error.data.message') || name, event.number('error.data.statusCode') ?? undefined);
  return failure(name === 'ProviderAuthError' ? { ...cause, kind: 'auth' } : cause);
}
