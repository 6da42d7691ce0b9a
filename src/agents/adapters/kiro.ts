import { homedir } from 'node:os';
import { join } from 'node:path';
import { lastLines, plain } from '../../base/text.ts';
import { classify } from '../failures.ts';
import { failure } from '../json.ts';
import { plainReader } from '../plain.ts';
import type { Account, Adapter, AgentSettings, Reader } from '../types.ts';

const DATA = ['.local/share/kiro-cli', 'Library/Application Support/kiro-cli'];

export const kiroAccount = (): Account => ({
  keys: ['KIRO_API_KEY'],
  logins: DATA.map((folder) => join(homedir(), folder, 'data.sqlite3')),
  login: 'kiro-cli login',
});

export function kiro({ args, model }: AgentSettings): Adapter {
  return {
    program: 'kiro-cli',
    launch: ({ prompt }) => ({
      args: ['chat', '--no-interactive', '--trust-all-tools', ...(model ? ['--model', model] : []), ...args],
      input: prompt,
      env: { KIRO_LOG_NO_COLOR: process.env.KIRO_LOG_NO_COLOR ?? '1' },
    }),
    reader: createReader,
  };
}

const LOGIN_FLOW =
  /^\W*(opening (the |your )?browser|logging in|confirm the following code|select login method|open this url)/im;
const SETUP_EXITS: Record<number, string> = {
  3: 'a required MCP server did not start',
  4: 'the agent named in its arguments was not found',
};

function createReader(): Reader {
  // It colours its answer and starts it with "> ", even in a pipe.
  const reader = plainReader((text) => plain(text).replace(/^> /gm, ''));
  let answered = false;
  let stderr = '';
  return {
    structured: false,
    lines(text, stream) {
      const clean = plain(text);
      // With no key at all it waits for ever in a login flow.
      if (!answered && !/^> /m.test(clean) && LOGIN_FLOW.test(clean))
        return [failure({ kind: 'auth', message: 'Kiro asked for a login' }, true)];
      if (stream === 'stdout') answered ||= clean.trim() !== '';
      else stderr = (stderr + clean).slice(-4000);
      return reader.lines(text, stream);
    },
    end(exitCode) {
      const setup = SETUP_EXITS[exitCode ?? 0];
      if (setup) return [failure({ kind: 'setup', message: `Kiro exited with ${exitCode}: ${setup}` })];
      if (exitCode !== 0 || answered) return reader.end(exitCode);
      // With a bad key it exits 0 and answers nothing.
      const cause = classify(lastLines(stderr, 6));
      return [
        failure(
          cause.kind === 'other'
            ? { kind: 'auth', message: `Kiro answered nothing, as it does with a bad key. ${cause.message}`.trim() }
            : cause,
        ),
      ];
    },
  };
}
