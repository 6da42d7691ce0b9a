import { PassThrough, Readable, Writable } from 'node:stream';
import type * as sdk from '@agentclientprotocol/sdk';
import { addUsage, UNKNOWN_USAGE, type Usage } from '../state/ledger.ts';
import { pause } from '../util/async.ts';
import { messageOf } from '../util/errors.ts';
import { shellQuote } from '../util/text.ts';
import { chooseModel } from './acp-model.ts';
import { LAST_RESPONSE_ONLY, tokensIn } from './acp-usage.ts';
import { classify } from './failures.ts';
import { failure, Json, jsonReader, toolCall } from './json.ts';
import type { AgentEvent, Call, Failure, Reader } from './types.ts';

const VERSION = 1;
const CANCEL_MS = 5000;
const MOST_RESUMES = 5;
const GO_ON = "Nobody stopped you: the owner's command policy denies that call. Go on with your task without it.";
const AUTH_REQUIRED = -32_000;

/** Holds one turn with an agent. It gives no file system or terminal, so the agent acts inside its own sandbox. */
export function acpReader(call: Call, model: string, hear: (event: AgentEvent) => void): Reader {
  const [toAgent, fromAgent] = [new PassThrough(), new PassThrough()];
  const turn = new Turn(call, model, hear);
  const ended = turn.hold(toAgent, fromAgent);
  const asides = jsonReader(() => []);
  return {
    structured: true,
    input: toAgent,
    lines(text, stream) {
      for (const line of stream === 'stdout' ? (text.match(/(?<=^|\n)\{[^\n]*\n/g) ?? []) : []) fromAgent.write(line);
      return asides.lines(text, stream);
    },
    cancel: () => Promise.race([turn.cancel().then(() => ended), pause(CANCEL_MS, turn.over.signal)]),
    async settle() {
      fromAgent.end();
      await ended;
    },
    end(exitCode) {
      if (turn.hasAnswered || (exitCode === undefined && turn.hasBegun)) return [];
      const told = asides.end(exitCode).find((event) => event.type === 'failure')?.failure;
      const message = `it ${exitCode === undefined ? 'never began' : 'ended without finishing'} its turn. Does [agent] command start it in ACP mode?`;
      return [turn.failure(told ?? { kind: 'other', message })];
    },
  };
}

/** The protocol leaves the shape of a tool's input to each agent. */
function commandIn(input: Json): unknown {
  const command = ['command', 'cmd', 'commandLine'].map((key) => input.at(key).value).find(Boolean);
  const args = input.at('args').value;
  if (typeof command !== 'string' || !Array.isArray(args)) return command;
  return [command, ...args.map((arg) => shellQuote(String(arg)))].join(' ');
}

class Turn {
  readonly over = new AbortController();
  hasAnswered = false;
  /** Until then it has not seen the task. */
  hasBegun = false;
  readonly #call: Call;
  readonly #model: string;
  readonly #hear: (event: AgentEvent) => void;
  /** A request for permission may name a tool call that an earlier update described. */
  readonly #tools = new Map<string, sdk.ToolCallUpdate>();
  #said = '';
  #usage = UNKNOWN_USAGE;
  #isCancelled = false;
  #wasDenied = false;
  #sendCancel: (() => Promise<void>) | undefined;

  constructor(call: Call, model: string, hear: (event: AgentEvent) => void) {
    this.#call = call;
    this.#model = model;
    this.#hear = hear;
  }

  async hold(toAgent: Writable, fromAgent: Readable): Promise<void> {
    const { client, methods, ndJsonStream, RequestError } = await import('@agentclientprotocol/sdk');
    const stream = ndJsonStream(Writable.toWeb(toAgent), Readable.toWeb(fromAgent) as ReadableStream<Uint8Array>);
    try {
      await client({ name: 'kelix' })
        .onRequest(methods.client.session.requestPermission, ({ params }) => this.#permit(params))
        .onNotification(methods.client.session.update, ({ params }) => this.#update(params.update))
        .connectWith(stream, (agent) => this.#converse(agent, methods.agent));
    } catch (error) {
      // Any other error is the stream's end, of which the exit says more.
      if (error instanceof RequestError)
        this.#fail(error.code, `${messageOf(error)} ${JSON.stringify(error.data ?? '')}`);
    } finally {
      this.over.abort();
    }
  }

  async cancel(): Promise<void> {
    this.#isCancelled = true;
    if (this.#sendCancel) await this.#sendCancel().catch(() => {});
    else this.over.abort();
  }

  /** What goes wrong before it has seen the task is not the task's fault. */
  failure(cause: Failure): AgentEvent {
    return failure(cause.kind === 'other' && !this.hasBegun ? { ...cause, kind: 'setup' } : cause);
  }

  async #converse(agent: sdk.ClientContext, { initialize, session }: typeof sdk.methods.agent): Promise<void> {
    const { cwd, prompt } = this.#call;
    const { protocolVersion, agentInfo } = await agent.request(initialize, {
      protocolVersion: VERSION,
      clientCapabilities: {},
    });
    if (protocolVersion !== VERSION)
      return this.#refuse(
        `it speaks version ${protocolVersion} of ACP, and Kelix version ${VERSION}. Install a release of it that speaks that`,
      );
    if (/^opencode$/i.test(agentInfo?.name ?? '')) this.#hear({ type: 'warning', message: LAST_RESPONSE_ONLY });
    const opened = await agent.request(session.new, { cwd, mcpServers: [] });
    const { sessionId } = opened;
    const refusal = this.#model && (await chooseModel(agent, opened, this.#model));
    if (refusal) return this.#refuse(refusal);
    this.hasBegun = true;
    if (this.#isCancelled) return;
    this.#sendCancel = () => agent.notify(session.cancel, { sessionId });
    const ask = async (text: string) => {
      this.#wasDenied = false;
      const answer = await agent.request(session.prompt, { sessionId, prompt: [{ type: 'text', text }] });
      this.#count(addUsage(this.#usage, tokensIn(new Json(answer))));
      return { stopReason: answer.stopReason, text: this.#flush() };
    };
    let answer = await ask(prompt);
    for (let left = MOST_RESUMES; left && this.#tookDenialForStop(answer); left--) answer = await ask(GO_ON);
    const { stopReason, text } = answer;
    this.#end(
      stopReason === 'end_turn'
        ? { type: 'final', text }
        : failure({ kind: 'other', message: `its turn ended with ${stopReason}` }),
    );
  }

  /** Copilot ends its turn at a denial, as if a person had stopped it. */
  #tookDenialForStop({ stopReason, text }: { stopReason: string; text: string }): boolean {
    return this.#wasDenied && !this.#isCancelled && (stopReason === 'cancelled' || /\bcancell?ed by\b/i.test(text));
  }

  #fail(code: number, message: string): void {
    const cause = classify(message.replace(/ ""$/, ''));
    this.#flush();
    this.#end(this.failure(code === AUTH_REQUIRED && cause.kind === 'other' ? { ...cause, kind: 'auth' } : cause));
  }

  #refuse(message: string): void {
    this.#end(failure({ kind: 'setup', message }));
  }

  #count(usage: Usage): void {
    this.#usage = usage;
    this.#hear({ type: 'usage', usage });
  }

  #end(event: AgentEvent): void {
    this.hasAnswered = true;
    this.#hear(event);
    this.#hear({ type: 'over' });
  }

  /** Never "always": that would let later commands past the policy. */
  #permit({ toolCall: asked, options }: sdk.RequestPermissionRequest): sdk.RequestPermissionResponse {
    this.#wasDenied = !this.#isAllowed(this.#remember(asked));
    const wanted = this.#wasDenied ? ['reject_once'] : ['allow_once', 'reject_once'];
    const [option] = wanted.flatMap((kind) => options.filter((one) => one.kind === kind));
    return {
      outcome:
        option && !this.#isCancelled ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' },
    };
  }

  #isAllowed({ kind, title, rawInput, locations }: sdk.ToolCallUpdate): boolean {
    const command = commandIn(new Json(rawInput)) ?? (kind === 'execute' ? (title ?? '(') : undefined);
    const calls = command === undefined ? [rawInput ?? {}, ...(locations ?? [])] : [{ command }];
    return calls.every((one) => this.#call.allows(one));
  }

  #remember(update: sdk.ToolCallUpdate): sdk.ToolCallUpdate {
    const known = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    const whole = {
      ...this.#tools.get(update.toolCallId),
      ...Object.fromEntries(known),
      toolCallId: update.toolCallId,
    };
    this.#tools.set(update.toolCallId, whole);
    return whole;
  }

  #update(update: sdk.SessionUpdate): void {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        if (update.content.type === 'text') this.#said = (this.#said + update.content.text).slice(-128 * 1024);
        break;
      case 'tool_call':
        this.#flush();
        this.#hear(toolCall(update.title, new Json(this.#remember(update).rawInput)));
        break;
      case 'tool_call_update':
        this.#remember(update);
        if (update.status === 'completed' || update.status === 'failed')
          this.#hear({
            type: 'tool_result',
            ok: update.status === 'completed',
            output: new Json(update).text('content.0.content.text'),
          });
        break;
      case 'usage_update':
        if (update.cost?.currency === 'USD') this.#count({ ...this.#usage, costUsd: update.cost.amount });
    }
  }

  /** Its words come in pieces, and are whole only once it does something else. */
  #flush(): string {
    const text = this.#said;
    this.#said = '';
    if (text) this.#hear({ type: 'text', text });
    return text;
  }
}
