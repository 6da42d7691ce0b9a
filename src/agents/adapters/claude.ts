import { addUsage, CACHE_MS, ownShare, UNKNOWN_USAGE, type Usage } from '../../state/ledger.ts';
import { classify } from '../failures.ts';
import { failure, type Json, jsonReader, retrying, toolCall } from '../json.ts';
import type { Adapter, AgentEvent, AgentSettings, Failure, FailureKind } from '../types.ts';
import { listedServers, projectFlags, splitSettings, withPolicy } from './claude-project.ts';

export function claude({ root, args, model, allowOverage, mcpServers: names }: AgentSettings): Adapter {
  const { own, rest } = splitSettings(root, args);
  const mcpServers = listedServers(root, names);
  return {
    program: 'claude',
    reports: ['cost', 'tokens'],
    hooked: true,
    forks: [
      ...args,
      ...names,
      ...['ANTHROPIC_MODEL', 'CLAUDE_CODE_EFFORT_LEVEL'].map((name) => process.env[name] ?? ''),
    ],
    launch({ prompt, cwd, scratch, maxCostUsd, hook, session }) {
      const flags = [
        '-p',
        '--output-format',
        'stream-json',
        '--verbose',
        '--permission-mode',
        'dontAsk',
        '--allowedTools',
        ['Bash,Edit,Write,Read,Skill', ...names.map((name) => `mcp__${name}`)].join(','),
      ];
      flags.push(
        ...projectFlags({ root, cwd, scratch }),
        ...(names.length ? ['--mcp-config', JSON.stringify({ mcpServers })] : []),
      );
      // Not in a file, which the agent could change.
      flags.push('--setting-sources', 'user', '--settings', JSON.stringify(withPolicy(own, hook)));
      if (session?.from) flags.push('--resume', session.from.id, '--fork-session');
      if (!session?.keep) flags.push('--no-session-persistence');
      if (model) flags.push('--model', model);
      if (maxCostUsd !== undefined) flags.push('--max-budget-usd', Math.max(maxCostUsd, 0.000001).toFixed(6));
      // Left to give up by itself, it reports what it spent and when the limit ends. Ended from outside, it does not.
      const env = {
        CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: '1',
        CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
        CLAUDE_CODE_MAX_RETRIES: process.env.CLAUDE_CODE_MAX_RETRIES ?? '4',
      };
      // These two would switch the hook off.
      return {
        args: [...flags, ...rest.filter((arg) => arg !== '--bare' && arg !== '--safe-mode')],
        input: prompt,
        env,
      };
    },
    reader: ({ session }) => jsonReader(createReader(allowOverage, session?.from?.usage)),
  };
}

const ERRORS: Record<string, FailureKind> = {
  authentication_failed: 'auth',
  billing_error: 'billing',
  rate_limit: 'limit',
  server_error: 'outage',
  model_not_found: 'setup',
};

function createReader(allowOverage: boolean, inherited: Usage | undefined): (event: Json) => AgentEvent[] {
  let usage = UNKNOWN_USAGE;
  let limit: Failure | undefined;
  let errorKind: FailureKind | undefined;

  return (event) => {
    switch (event.text('type') === 'system' ? event.text('subtype') : event.text('type')) {
      case 'init':
        return [
          { type: 'model', model: event.text('model') },
          { type: 'session', id: event.text('session_id') },
        ];
      case 'api_retry':
        return readRetry(event);
      case 'rate_limit_event': {
        const info = event.at('rate_limit_info');
        limit = readLimit(info);
        return limit && isPaidOverage(info) && !allowOverage ? [failure(limit, true)] : [];
      }
      case 'assistant':
        errorKind = ERRORS[event.text('error')];
        return [...cacheUse(event), ...event.items('message.content').flatMap(readContent)];
      case 'user':
        return event.items('message.content').flatMap(readToolResult);
      case 'result':
        usage = addResultUsage(usage, event, inherited);
        return [{ type: 'usage', usage }, readEnding(event, errorKind, limit)];
      default:
        return [];
    }
  };
}

function readRetry(event: Json): AgentEvent[] {
  const status = event.number('error_status') ?? undefined;
  const cause = classify(`${event.text('error')} (HTTP ${status ?? 'none'})`, status);
  const attempt = event.number('attempt') ?? 1;
  // The first 401 of a login may only mean that its token is being refreshed.
  if (cause.kind === 'auth' && attempt < 2 && !process.env.ANTHROPIC_API_KEY) return [];
  return retrying(cause, attempt, event.number('retry_delay_ms') ?? 0);
}

function readLimit(info: Json): Failure | undefined {
  if (!isPaidOverage(info) && info.text('status') !== 'rejected') return undefined;
  const resetsAt = info.number('resetsAt');
  const message =
    "the subscription's limit is reached, and further use is paid overage (agent.allow_overage accepts that)";
  return { kind: 'limit', message, until: resetsAt ? resetsAt * 1000 : undefined };
}

const isPaidOverage = (info: Json): boolean =>
  info.is('isUsingOverage') || (info.text('status') === 'rejected' && info.text('overageStatus').startsWith('allowed'));

function readToolResult(block: Json): AgentEvent[] {
  if (block.text('type') !== 'tool_result') return [];
  const output = block.text('content') || block.text('content.0.text');
  return [{ type: 'tool_result', ok: !block.is('is_error'), output }];
}

/** One process can print several results: a background shell starts another turn. */
function addResultUsage(usage: Usage, event: Json, inherited: Usage | undefined): Usage {
  if (event.at('model_usage_since_last_result').value === undefined) return ownShare(cumulative(event), inherited);
  const own = event.items('model_usage_since_last_result');
  return addUsage(usage, own.length ? usageOf(own) : { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, costUsd: 0 });
}

/** Earlier events know better than a result's text what kind of error it was, and when a limit ends. */
function readEnding(event: Json, errorKind: FailureKind | undefined, limit: Failure | undefined): AgentEvent {
  if (!event.is('is_error')) return { type: 'final', text: event.text('result') };
  const errors = event.items('errors');
  const message = event.text('result') || errors.map(({ value }) => String(value)).join('; ') || event.text('subtype');
  const cause = classify(message, event.number('api_error_status') ?? undefined);
  const kind = event.text('subtype') === 'error_max_budget_usd' ? 'budget' : (errorKind ?? cause.kind);
  return failure({ ...cause, kind, until: kind === 'limit' ? (limit?.until ?? cause.until) : undefined });
}

function readContent(block: Json): AgentEvent[] {
  if (block.text('type') === 'tool_use') return [toolCall(block.text('name'), block.at('input'))];
  return block.text('text') ? [{ type: 'text', text: block.text('text') }] : [];
}

function cacheUse(event: Json): AgentEvent[] {
  if (event.text('parent_tool_use_id') || event.text('error')) return [];
  const tokens = (name: string) => event.number(`message.usage.${name}`) ?? 0;
  const keptMs = tokens('cache_creation.ephemeral_1h_input_tokens') ? 3_600_000 : CACHE_MS;
  return [
    { type: 'cache', read: tokens('cache_read_input_tokens'), written: tokens('cache_creation_input_tokens'), keptMs },
  ];
}

const usageOf = (models: Json[]): Usage =>
  models
    .map((model) => ({
      input: model.number('inputTokens'),
      output: model.number('outputTokens'),
      cacheRead: model.number('cacheReadInputTokens'),
      cacheWrite: model.number('cacheCreationInputTokens'),
      costUsd: model.number('costUSD'),
    }))
    .reduce(addUsage, UNKNOWN_USAGE);

/** For a result without the figures of its own turn. */
function cumulative(event: Json): Usage {
  const models = event.items('modelUsage');
  const tokens = models.length
    ? usageOf(models)
    : {
        input: event.number('usage.input_tokens'),
        output: event.number('usage.output_tokens'),
        cacheRead: event.number('usage.cache_read_input_tokens'),
        cacheWrite: event.number('usage.cache_creation_input_tokens'),
      };
  return { ...tokens, costUsd: event.number('total_cost_usd') };
}
