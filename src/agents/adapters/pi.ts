import { join } from 'node:path';
import { addUsage, UNKNOWN_USAGE, type Usage } from '../../state/ledger.ts';
import { asset } from '../../util/assets.ts';
import { writeFile } from '../../util/files.ts';
import { classify } from '../failures.ts';
import { failure, type Json, jsonReader, toolCall } from '../json.ts';
import type { Adapter, AgentEvent, AgentSettings } from '../types.ts';

export function pi({ args, model }: AgentSettings): Adapter {
  return {
    program: 'pi',
    reports: ['cost', 'tokens'],
    hooked: true,
    launch({ prompt, scratch, hook }) {
      const extension = join(scratch, 'kelix-policy.js');
      writeFile(extension, asset('assets/pi-extension.mjs'));
      // A repository's own extensions are code that would run outside the policy.
      const flags = ['-p', '--mode', 'json', '--no-session', '--no-extensions', '--extension', extension];
      return {
        args: [...flags, ...(model ? ['--model', model] : []), ...args],
        input: prompt,
        env: { KELIX_HOOK: hook },
      };
    },
    reader: () => jsonReader(createReader()),
  };
}

function createReader(): (event: Json) => AgentEvent[] {
  let usage = UNKNOWN_USAGE;
  return (event) => {
    const message = event.at('message');
    switch (event.text('type')) {
      case 'tool_execution_start':
        return [toolCall(event.text('toolName'), event.at('args'))];
      case 'tool_execution_end':
        return [{ type: 'tool_result', ok: !event.is('isError'), output: event.text('result.content.0.text') }];
      case 'message_end':
        if (message.text('role') !== 'assistant') return [];
        usage = addUsage(usage, readUsage(message.at('usage')));
        return [{ type: 'usage', usage }, { type: 'model', model: message.text('model') }, ...readAnswer(message)];
      default:
        return [];
    }
  };
}

/** It exits with 0 after a model's error too, so only this tells. */
function readAnswer(message: Json): AgentEvent[] {
  const text = message
    .items('content')
    .map((block) => block.text('text'))
    .join('');
  const said: AgentEvent[] = text ? [{ type: 'text', text }] : [];
  const reason = message.text('stopReason');
  if (reason === 'toolUse') return said;
  if (reason === 'stop') return [...said, { type: 'final', text }];
  const error = message.text('errorMessage') || `its answer ended with ${reason}`;
  return [...said, failure(classify(error, Number(/^\d{3}\b/.exec(error)?.[0]) || undefined))];
}

const readUsage = (usage: Json): Usage => ({
  input: usage.number('input'),
  output: usage.number('output'),
  cacheRead: usage.number('cacheRead'),
  cacheWrite: usage.number('cacheWrite'),
  // It prices a model that it does not know at zero.
  costUsd: usage.number('cost.total') || null,
});
