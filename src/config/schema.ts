import * as z from 'zod';
import { KelixError } from '../util/errors.ts';
import { ownersPattern } from '../util/glob.ts';
import { nextClockTime, parseDuration } from '../util/time.ts';

export const ADAPTER_NAMES = [
  'kiro',
  'claude',
  'codex',
  'cursor',
  'gemini',
  'opencode',
  'copilot',
  'pi',
  'acp',
  'cmd',
  'mock',
] as const;
export type AdapterName = (typeof ADAPTER_NAMES)[number];

export function adapterNamed(name: string): AdapterName {
  const known = ADAPTER_NAMES.find((adapter) => adapter === name.toLowerCase());
  if (!known) throw new KelixError(`there is no agent "${name}". Use one of ${ADAPTER_NAMES.join(', ')}.`);
  return known;
}

const text = (fallback: string, about: string) => z.string().default(fallback).describe(about);
const flag = (fallback: boolean, about: string) => z.boolean().default(fallback).describe(about);
const whole = (fallback: number, about: string, least = 0) => z.int().min(least).default(fallback).describe(about);
const strings = z.array(z.string().regex(/\S/, 'must not be empty'));
const list = (about: string) => strings.default([]).describe(about);
const table = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).prefault({} as never);
export const AGENT = new RegExp(`^(${ADAPTER_NAMES.join('|')})(:.+)?$`);
const agentChoice = (about: string) =>
  z.string().regex(AGENT, 'must be an agent, such as "codex" or "claude:opus"').optional().describe(about);
const timeSpan = z
  .union([z.number().min(0), z.string()], 'must be a length of time, such as "8h"')
  .refine(
    (value) => parseDuration(String(value)) !== undefined,
    'must be a length of time, such as "8h", "90m" or "1h30m"',
  );
function isPattern(source: string): boolean {
  try {
    return Boolean(ownersPattern(source));
  } catch {
    return false;
  }
}

const pathInRepository = z
  .string()
  .regex(/^(?!\/|(.*\/)?\.\.(\/|$)).+/, 'must be a path inside the repository, from its root')
  .overwrite((path) => path.replace(/^(\.\/)+/, ''));
const inRepository = (fallback: string, about: string) => pathInRepository.default(fallback).describe(about);

export const serviceSchema = z.strictObject({
  command: z.string().regex(/\S/, 'must not be empty'),
  ready: z.string().regex(/\S/, 'must not be empty'),
  port: z.int().min(1).max(65_535).optional(),
  timeout_seconds: z.int().min(1).default(60),
});

export type Service = z.infer<typeof serviceSchema>;

export const configSchema = z.strictObject({
  agent: table({
    adapter: z.enum(ADAPTER_NAMES).default('kiro').describe('The agent CLI to run.'),
    command: text('', "For `cmd` and `acp`, the command line; for a preset, a replacement for Kelix's own."),
    model: text('', "The model; the CLI's own default if empty."),
    args: list('Extra arguments for the agent CLI.'),
    bin: text('', "The agent CLI's executable, if it is not on PATH under its usual name."),
    fallback: z
      .array(z.string().regex(AGENT, 'must list agents, such as ["codex", "claude:sonnet"]'))
      .default([])
      .describe('Agents that take over during a limit, as `name` or `name:model`.'),
    escalate: agentChoice('The agent that takes over a task after a refusal, as `name` or `name:model`.'),
    mcp_servers: list('The servers of your `.mcp.json` that Claude Code may use.'),
    max_wait: timeSpan.default('6h').describe('Longest wait for a usage limit to end.'),
    allow_overage: flag(false, 'Go on when a subscription starts to charge for extra usage.'),
    prime: flag(false, 'Study the repository once, and start each iteration from that.'),
    prime_notes_chars: whole(8000, 'Cap on the trunk notes in a prompt.', 1),
    prime_delta_chars: whole(4000, 'The base is refreshed once the list of changes since it is longer.', 1),
    kiro_args: list('Extra arguments for Kiro alone.'),
    timeout_seconds: whole(1800, 'Longest agent call; 0 for no limit.'),
    inactivity_timeout_seconds: whole(300, 'Longest time without output or a changed file; 0 for no limit.'),
    mock_dir: text('', 'For `mock`, the folder of scripts to run in turn.'),
  }),
  loop: table({
    max_iterations: whole(25, 'Iterations for each `kelix run`.', 1),
    circuit_breaker_threshold: whole(3, 'Failed iterations in a row that stop a worker. `init` writes 5.', 1),
    max_attempts: whole(2, 'Refused or empty iterations that block a task.', 1),
    max_steps_per_task: whole(5, 'A task is blocked once this many steps have landed without its tick.', 1),
    plan_file: inRepository('.kelix/backlog.md', 'The backlog.'),
    prompt_file: text('.kelix/prompts/iteration.md', 'The iteration prompt; the built-in one if the file is absent.'),
    diagnose_transcript_chars: whole(50_000, 'Transcript text that `diagnose` sends.'),
    diagnose_default_runs: whole(3, 'Failed runs that `diagnose` looks at.', 1),
  }),
  budget: table({
    max_cost: z
      .number()
      .gt(0)
      .optional()
      .describe('US dollars for each invocation, and with `kelix auto` for each day.'),
    max_tokens: z.int().min(1).optional().describe('Tokens of all four kinds, counted in the same way.'),
    max_time: timeSpan.optional().describe('Longest invocation, or day of work, such as `"8h"`.'),
    until: z
      .string()
      .refine((value) => nextClockTime(value) !== undefined, 'must be a time of day, such as "07:00"')
      .optional()
      .describe('The local time at which a run ends, such as `"07:00"`.'),
  }),
  verify: table({
    commands: list('Shell commands that every commit must pass.'),
    timeout_seconds: whole(600, 'Longest verify or setup command; 0 for no limit.'),
    retries: whole(
      0,
      'Extra tries for a failed check, each on a clean checkout. One that needs them is reported as flaky.',
    ),
    parallel: z
      .int()
      .min(1)
      .max(64)
      .default(1)
      .describe('How many rounds of checks may run [side by side](fleet.md#checks-side-by-side).'),
    proof: z
      .enum(['report', 'require', 'off'])
      .default('report')
      .describe('`require` sends back a change of code that no test [proves](proof.md). `off` makes no extra runs.'),
    mutants: z
      .int()
      .min(0)
      .max(100)
      .optional()
      .describe(
        'The most [mutants](evidence.md#mutants) for a candidate; 0 for none. If absent 8, or 0 with `proof = "off"`.',
      ),
    test_files: z
      .string()
      .refine(
        (value) => value.includes('{files}'),
        'must have {files} where the paths go, as in "npx vitest run {files}"',
      )
      .optional()
      .describe('A command that runs only the test files in `{files}`. It makes mutants quicker.'),
    junit: z
      .array(pathInRepository)
      .default([])
      .describe('The JUnit reports that the checks write, as paths or globs.'),
    known_failures: flag(false, 'Tests that fail on the tip may go on failing. It needs `junit`.'),
    protect: list('Globs that an agent may not change.'),
    keep: list("Ignored paths that stay in the gate's worktree, such as build caches."),
    services: z
      .array(serviceSchema)
      .default([])
      .describe('Programs that run while the checks do: see [checks.md](checks.md#services).'),
  }).refine(({ known_failures, junit }) => !known_failures || junit.length > 0, {
    path: ['known_failures'],
    message: 'needs junit, the reports that name the tests, such as junit = ["build/junit.xml"]',
  }),
  worktree: table({
    setup: strings.optional().describe('Commands that install dependencies and generate code. Detected when absent.'),
    copy: list('Ignored files or globs to copy from your checkout, such as `.env`.'),
  }),
  cluster: table({
    url: z.string().optional().describe('A NATS server. With it the checks run on [other machines](cluster.md).'),
    agents: flag(false, 'The agents run there too.'),
    copy: flag(false, 'The files of `worktree.copy` are sent there.'),
    credentials: z.string().optional().describe('The file or folder with the [credentials](cluster.md#credentials).'),
    ca: z.string().optional().describe("The certificate that signed the server's."),
    insecure: flag(false, 'Go without credentials and TLS, although the server is not on loopback.'),
  }).refine(({ url, agents }) => url || !agents, {
    path: ['agents'],
    message: 'needs url, the address of a NATS server, such as url = "nats://localhost:4222"',
  }),
  memory: table({
    enabled: flag(true, 'Write episodes, and put memory and skills into prompts.'),
    context_share: z
      .number()
      .min(0)
      .max(1)
      .default(0.5)
      .describe('The share of the six caps below that one prompt may use.'),
    state_max_chars: whole(1200, 'Cap on STATE.md in a prompt.'),
    phase_context_max_chars: whole(2000, "Cap on the phase's CONTEXT.md."),
    digest_max_chars: whole(8000, 'Cap on episodes.'),
    project_max_chars: whole(4000, 'Cap on project memory.'),
    skills_max_chars: whole(6000, 'Cap on the list of skills.'),
    mailbox_max_chars: whole(2000, 'Cap on mail.'),
    episodes_in_digest: whole(10, 'Most episodes in one prompt.'),
    distill_skills: flag(true, 'After a run that landed work, one more agent call proposes skills.'),
  }),
  review: table({
    enabled: z
      .boolean()
      .optional()
      .describe('A fresh agent judges each diff that has passed the checks, before it lands. If absent, as `tests`.'),
    agent: agentChoice("The reviewer, as `name` or `name:model`. The worker's own agent if absent."),
    tests: flag(false, 'The reviewer also [writes tests](evidence.md#review) from the words of the task.'),
    read: list('Globs of paths that you always want to read. A task that changes one is never clear.'),
  }),
  auto: table({
    label: z
      .string()
      .trim()
      .regex(/^[^,]+$/, 'must be one label')
      .default('kelix')
      .describe('The label of the issues that [`kelix auto`](auto.md) works on.'),
    merge: z
      .enum(['never', 'clear'])
      .default('never')
      .describe('`clear` merges a pull request that is clear, once its CI is green.'),
    team: z
      .string()
      .trim()
      .min(1)
      .optional()
      .describe("A Linear team's key. With it the issues come from Linear, and not from the forge."),
  }),
  notify: table({
    command: text('', 'A shell command that gets each event that you may want to know of, as JSON on standard input.'),
  }),
  autonomy: table({
    level: z.enum(['normal', 'high']).default('normal').describe('`high` also works on `proposed` tasks.'),
  }),
  security: table({
    sandbox: z
      .enum(['auto', 'required', 'off'])
      .default('required')
      .describe('`auto` goes on without one where none works. `KELIX_SANDBOX` overrides it.'),
    network: z
      .union(
        [
          z.enum(['open', 'none']),
          z.array(
            z
              .string()
              .regex(/^(\*\.)?[\w.-]+(:\d+)?$/, 'must list bare hosts, such as "registry.npmjs.org" or "*.github.com"'),
          ),
        ],
        'must be "open", "none" or a list of hosts',
      )
      .default('open')
      .describe('`"open"`, `"none"` or a list of hosts. A list must name the agent\'s API too.'),
    writable: list('More folders that the sandbox lets be written.'),
    readable: list('Credential files that stay readable.'),
    pass_env: list('Credential variables to pass on, such as `"TEST_DB_*"`.'),
    deny_extra: z
      .array(z.string().min(1).refine(isPattern, 'must hold valid regular expressions'))
      .default([])
      .describe('Regular expressions for more commands to deny.'),
    allow_only: list('If set, the only command prefixes that may run.'),
    scrub_transcripts: flag(true, '`false` leaves secrets in transcripts. Everything else is always scrubbed.'),
  }),
  git: table({
    branch_prefix: text('kelix/', 'Put before the names of the branches that Kelix makes.'),
    message: z
      .string()
      .regex(
        /^(task|agent|([^{]|\{(id|title)\})*\{(id|title)\}([^{]|\{(id|title)\})*)$/,
        'must be "task", "agent" or a template with {id} or {title}, such as "feat: {title}"',
      )
      .default('task')
      .describe('What a commit says above its trailers: `task`, `agent`, or a template with `{id}` and `{title}`.'),
    forge_url: z
      .url('must be a web address, such as "https://git.example.com"')
      .optional()
      .describe("The address of your Gitea or Forgejo, if the remote's does not give it."),
    isolation: z
      .enum(['worktree', 'branch', 'none'])
      .default('worktree')
      .describe('At the end, `branch` switches your checkout to the run branch, and `none` fast-forwards your branch.'),
  }),
});

export type Config = z.infer<typeof configSchema>;

export const isReviewOn = ({ review }: Config): boolean => review.enabled ?? review.tests;
