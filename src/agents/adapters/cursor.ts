import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { findExecutable, readIfThere, writeFile } from '../../util/files.ts';
import { classify } from '../failures.ts';
import { failure, type Json, jsonReader, toolCall } from '../json.ts';
import type { Adapter, AgentEvent, AgentSettings } from '../types.ts';

export function cursor({ args, model }: AgentSettings): Adapter {
  return {
    program: !findExecutable('cursor-agent') && findExecutable('agent') ? 'agent' : 'cursor-agent',
    // Its result may carry token counts, but need not, so no budget can rest on them.
    launch({ prompt, scratch }) {
      // At its start it replaces its settings file, which the sandbox keeps read-only.
      const folder = join(scratch, 'cursor');
      const own = readIfThere(join(process.env.CURSOR_CONFIG_DIR || join(homedir(), '.cursor'), 'cli-config.json'));
      mkdirSync(folder);
      if (own) writeFile(join(folder, 'cli-config.json'), own);
      const flags = ['-p', '--output-format', 'stream-json', '--force', '--trust'];
      return {
        args: [...flags, ...(model ? ['--model', model] : []), ...args],
        input: prompt,
        env: { CURSOR_CONFIG_DIR: folder },
      };
    },
    reader: () => jsonReader(read),
  };
}

function read(event: Json): AgentEvent[] {
  switch (event.text('type')) {
    case 'system':
      return event.text('model') ? [{ type: 'model', model: event.text('model') }] : [];
    case 'assistant':
      return event
        .items('message.content')
        .flatMap((block) => (block.text('text') ? [{ type: 'text' as const, text: block.text('text') }] : []));
    case 'tool_call':
      return event.text('subtype') === 'started'
        ? event.entries('tool_call').map(([name, call]) => toolCall(name.replace(/ToolCall$/, ''), call.at('args')))
        : [];
    case 'result': {
      const tokens = (camel: string, snake: string) => event.number(`usage.${camel}`) ?? event.number(`usage.${snake}`);
      const usage = {
        input: tokens('inputTokens', 'input_tokens'),
        output: tokens('outputTokens', 'output_tokens'),
        cacheRead: tokens('cacheReadTokens', 'cache_read_input_tokens'),
        cacheWrite: tokens('cacheWriteTokens', 'cache_creation_input_tokens'),
        costUsd: null,
      };
      return [
        { type: 'usage', usage },
        event.is('is_error') ? failure(classify(event.text('result'))) : { type: 'final', text: event.text('result') },
      ];
    }
    default:
      return [];
  }
}
