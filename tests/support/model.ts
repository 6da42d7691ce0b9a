import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

// A scripted model on loopback that serves four streaming protocols.
// A script gets { prompt, turn, body }, where `turn` counts the tool results since the prompt,
// and returns { run }, { tool, input }, { say } or { status, body, headers }. `forgetful` empties the cache first.

const withoutCacheMarks = (value) => JSON.stringify(value, (key, item) => (key === 'cache_control' ? undefined : item));
const asBlocks = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);

const anthropic = {
  turns: ({ messages }) =>
    messages
      .filter(({ role }) => role === 'user')
      .map(({ content }) => ({
        isResult: asBlocks(content).some(({ type }) => type === 'tool_result'),
        text: asBlocks(content)
          .map(({ text }) => text ?? '')
          .join('\n'),
      })),
  parts: ({ model, tools, system, messages }) => [
    model,
    tools,
    system,
    ...messages.map(({ role, content }) => [role, asBlocks(content)]),
  ],
  events(step, body, id, cached) {
    const shell = body.tools?.find(({ name }) => /^bash$/i.test(name))?.name;
    const call = step.run
      ? { name: shell, input: { command: step.run, description: 'run' } }
      : step.tool && { name: step.tool, input: step.input };
    const usage = {
      input_tokens: 100,
      output_tokens: 1,
      cache_read_input_tokens: cached.read,
      cache_creation_input_tokens: cached.written,
    };
    return [
      {
        type: 'message_start',
        message: { id: `msg_${id}`, type: 'message', role: 'assistant', model: body.model, content: [], usage },
      },
      {
        type: 'content_block_start',
        index: 0,
        content_block: call
          ? { type: 'tool_use', id: `toolu_${id}`, name: call.name, input: {} }
          : { type: 'text', text: '' },
      },
      {
        type: 'content_block_delta',
        index: 0,
        delta: call
          ? { type: 'input_json_delta', partial_json: JSON.stringify(call.input) }
          : { type: 'text_delta', text: step.say },
      },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 20 } },
      { type: 'message_stop' },
    ];
  },
};

const openai = {
  turns: ({ input }) =>
    input
      .filter(({ role, type }) => role === 'user' || type === 'function_call_output')
      .map((item) => ({ isResult: !item.role, text: JSON.stringify(item.content ?? '') })),
  parts: ({ model, tools, instructions, input }) => [model, tools, instructions, ...input],
  events(step, _, id, cached) {
    const item = step.run
      ? {
          type: 'function_call',
          call_id: `call_${id}`,
          name: 'exec_command',
          arguments: JSON.stringify({ cmd: step.run, login: false }),
        }
      : { type: 'message', role: 'assistant', id: `msg_${id}`, content: [{ type: 'output_text', text: step.say }] };
    const input = 100 + cached.read + cached.written;
    const usage = {
      input_tokens: input,
      input_tokens_details: { cached_tokens: cached.read },
      output_tokens: 20,
      total_tokens: input + 20,
    };
    return [
      { type: 'response.created', response: { id: `r${id}` } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id: `r${id}`, usage } },
    ];
  },
};

const chat = {
  turns: ({ messages }) =>
    messages
      .filter(({ role }) => role === 'user' || role === 'tool')
      .map(({ role, content }) => ({ isResult: role === 'tool', text: JSON.stringify(content) })),
  parts: ({ messages }) => messages,
  events(step, { model }, id) {
    const call = { name: 'bash', arguments: JSON.stringify({ command: step.run, description: 'run' }) };
    const delta = step.run
      ? { tool_calls: [{ index: 0, id: `call_${id}`, type: 'function', function: call }] }
      : { content: step.say };
    const chunk = (choice, usage) => ({
      id: `c${id}`,
      object: 'chat.completion.chunk',
      model,
      choices: [{ index: 0, ...choice }],
      usage,
    });
    const usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: 120 };
    return [
      chunk({ delta: { role: 'assistant', ...delta } }),
      chunk({ delta: {}, finish_reason: step.run ? 'tool_calls' : 'stop' }, usage),
    ];
  },
};

const google = {
  turns: ({ contents }) =>
    contents
      .filter(({ role }) => role === 'user')
      .map(({ parts }) => ({
        isResult: parts.some((part) => part.functionResponse),
        text: parts.map(({ text }) => text ?? '').join('\n'),
      })),
  parts: ({ contents }) => contents,
  events(step) {
    const part = step.run
      ? { functionCall: { name: 'run_shell_command', args: { command: step.run } } }
      : { text: step.say };
    return [
      {
        candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }],
        usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 20, totalTokenCount: 120 },
      },
    ];
  },
};

export async function scriptedModel(script) {
  const requests = [];
  const seen = [];
  let responses = 0;
  // As a provider's cache would: tokens are read only as far as a whole earlier request is a prefix of this one.
  const cache = (parts) => {
    const tokens = (some) => Math.ceil(some.join('').length / 4);
    const read = Math.max(0, ...seen.filter((old) => old.every((part, at) => part === parts[at])).map(tokens));
    seen.push(parts);
    return { read, written: tokens(parts) - read };
  };
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => ({}));
    const vendor = findVendor(request);
    if (!vendor) return response.writeHead(404).end('{}');
    const isMain = vendor !== anthropic || body.tools?.length;
    const call = readCall(vendor, body);
    if (isMain) requests.push(call);
    const step = isMain ? await script(call) : { say: 'title' };
    if (step.status) return sendError(response, step);
    if (step.forgetful) seen.length = 0;
    sendEvents(response, step, vendor.events(step, body, ++responses, cache(call.parts)));
  });
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

function findVendor({ method, url }) {
  if (method !== 'POST') return undefined;
  const path = url.split('?')[0];
  if (path.endsWith('/messages')) return anthropic;
  if (path.endsWith('/chat/completions')) return chat;
  if (path.endsWith('/responses')) return openai;
  return path.endsWith(':streamGenerateContent') ? google : undefined;
}

function readCall(vendor, body) {
  const turns = vendor.turns(body);
  const asked = turns.findLastIndex(({ isResult }) => !isResult);
  return {
    prompt: turns[asked]?.text ?? '',
    turn: turns.length - 1 - asked,
    body,
    parts: vendor.parts(body).map(withoutCacheMarks),
  };
}

function sendError(response, { status, headers, body }) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

function sendEvents(response, { headers }, events) {
  response.writeHead(200, { 'content-type': 'text/event-stream', ...headers });
  for (const event of events)
    response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
  response.end();
}
