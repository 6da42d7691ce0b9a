import type { Usage } from '../../state/ledger.ts';
import { classify } from '../failures.ts';
import { failure, type Json, jsonReader, toolCall } from '../json.ts';
import type { Adapter, AgentEvent, AgentSettings } from '../types.ts';

export function gemini({ args, model }: AgentSettings): Adapter {
  return {
    program: 'gemini',
    reports: ['tokens'],
    hooked: true,
    launch({ prompt }) {
      const flags = [
        '--output-format',
        'stream-json',
        '--approval-mode',
        'yolo',
        '--skip-trust',
        ...(model ? ['--model', model] : []),
      ];
      return { args: [...flags, ...args], input: prompt };
    },
    reader: () => jsonReader(createReader(), httpStatusOf),
  };
}

/** It exits with the HTTP status, modulo 256. */
function httpStatusOf(exitCode: number): number | undefined {
  if (exitCode === 41) return 401;
  return exitCode > 143 ? exitCode + 256 : undefined;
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
