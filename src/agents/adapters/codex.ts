import { HOOK_TIMEOUT_SECONDS } from '../../policy/hook.ts';
import { splitWords } from '../../policy/shell.ts';
import type { Usage } from '../../state/ledger.ts';
import { ownShare } from '../../state/ledger.ts';
import { classify } from '../failures.ts';
import { failure, type Json, jsonReader, retrying } from '../json.ts';
import type { Adapter, AgentEvent, AgentSettings } from '../types.ts';

export function codex({ args, model }: AgentSettings): Adapter {
  return {
    program: 'codex',
    reports: ['tokens'],
    hooked: true,
    forks: args,
    launch({ prompt, hook, session }) {
      // Its own sandbox cannot start inside another, and without these flags it refuses edits and still reports success.
      const flags = [
        '--json',
        '--dangerously-bypass-approvals-and-sandbox',
        '--skip-git-repo-check',
        '-c',
        'features.memories=false',
        ...(session?.keep ? [] : ['--ephemeral']),
      ];
      const hooks = `[{type="command",command=${JSON.stringify(hook)},timeout=${HOOK_TIMEOUT_SECONDS}}]`;
      // Without the last flag it skips the hook, and says nothing.
      flags.push(
        '-c',
        `hooks.PreToolUse=[{matcher="Bash",hooks=${hooks}}]`,
        '--enable',
        'hooks',
        '--dangerously-bypass-hook-trust',
      );
      return {
        args: [
          'exec',
          ...flags,
          ...(model ? ['--model', model] : []),
          ...args,
          ...(session?.from ? ['fork', session.from.id] : []),
          '-',
        ],
        input: prompt,
      };
    },
    reader: ({ session }) => jsonReader(createReader(session?.from?.usage)),
  };
}

function createReader(inherited: Usage | undefined): (event: Json) => AgentEvent[] {
  let last = '';
  let retries = 0;
  return (event) => {
    const item = event.at('item');
    switch (`${event.text('type')} ${item.text('type')}`.trim()) {
      case 'thread.started':
        return [{ type: 'session', id: event.text('thread_id') }];
      case 'item.started command_execution': {
        retries = 0;
        const words = splitWords(item.text('command'));
        return [
          {
            type: 'tool',
            name: 'shell',
            detail: (/^-l?c$/.test(words?.[1] ?? '') && words?.[2]) || item.text('command'),
          },
        ];
      }
      case 'item.completed command_execution':
        return [{ type: 'tool_result', ok: item.number('exit_code') === 0, output: item.text('aggregated_output') }];
      case 'item.completed file_change':
        return item
          .items('changes')
          .map((change) => ({ type: 'tool', name: change.text('kind') || 'edit', detail: change.text('path') }));
      case 'item.completed mcp_tool_call':
        return [{ type: 'tool', name: item.text('server'), detail: item.text('tool') }];
      case 'item.completed agent_message':
        retries = 0;
        last = item.text('text');
        return [{ type: 'text', text: last }];
      case 'error':
        // Most are warnings. With the server down it reconnects without end.
        if (!/^Reconnecting/.test(event.text('message'))) return [{ type: 'aside', text: event.text('message') }];
        return retrying(classify(event.text('message')), ++retries, 0);
      case 'turn.completed': {
        const [all, cacheRead, cacheWrite] = ['input_tokens', 'cached_input_tokens', 'cache_write_input_tokens'].map(
          (key) => event.number(`usage.${key}`),
        );
        // Its input count includes the cached tokens.
        const input = typeof all === 'number' ? Math.max(0, all - (cacheRead ?? 0) - (cacheWrite ?? 0)) : null;
        const usage = {
          input,
          output: event.number('usage.output_tokens'),
          cacheRead: cacheRead ?? null,
          cacheWrite: cacheWrite ?? null,
          costUsd: null,
        };
        return [
          { type: 'usage', usage: ownShare(usage, inherited) },
          { type: 'final', text: last },
        ];
      }
      case 'turn.failed':
        return [failure(classify(event.text('error.message')))];
      default:
        return [];
    }
  };
}
