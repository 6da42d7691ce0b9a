import { configuredPath } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import { ownersPattern } from '../util/glob.ts';
import { oneLine } from '../util/text.ts';
import { builtInDenial, placeOf, quotedWords } from './denials.ts';
import type { Invocation } from './shell.ts';
import { inlineScript, MAX_DEPTH, MAX_PIPED, operandsOf, programOf, readShell } from './shell.ts';

export interface Policy {
  denyExtra: string[];
  allowOnly: string[];
  /** Credential files that the owner has made readable, as full paths. */
  readable: string[];
}

export const policyOf = (root: string, { security }: Config): Policy => ({
  denyExtra: security.deny_extra,
  allowOnly: security.allow_only,
  readable: security.readable.map((path) => configuredPath(root, path)),
});

const LONGEST = 1_000_000;

/** Why a command line is denied, or undefined if it may run. It is only read, never run. */
export function reasonToDeny(command: string, policy: Policy): string | undefined {
  if (command.length > LONGEST) return 'it is too long to be checked';
  const { invocations, complete, isPastLimit } = readShell(command);
  if (isPastLimit) return `it nests over ${MAX_DEPTH} commands or pipes over ${MAX_PIPED}, so it cannot be checked`;
  let cwd: string | undefined;
  for (const invocation of invocations) {
    const reason = builtInDenial(invocation, { cwd, readable: policy.readable });
    if (reason) return reason;
    if (/^(cd|pushd)$/.test(programOf(invocation))) cwd = placeOf(operandsOf(invocation.argv)[0] ?? '~', cwd);
  }
  const extra = policy.denyExtra.find((source) => matches(ownersPattern(source), command, invocations));
  if (extra !== undefined) return `it matches security.deny_extra (${extra})`;
  if (!complete) return 'it is not valid shell, so it cannot be checked';
  const stranger = policy.allowOnly.length ? invocations.find((one) => !isListed(one, policy.allowOnly)) : undefined;
  return stranger && `\`${oneLine(stranger.words.join(' '), 60)}\` is not in security.allow_only`;
}

/** A match that lies wholly in a commit message or a search pattern does not count. */
function matches(pattern: RegExp, command: string, invocations: Invocation[]): boolean {
  const isQuoted = (invocation: Invocation) => quotedWords(invocation).some((word) => pattern.test(word));
  if (pattern.test(command) && !invocations.some(isQuoted)) return true;
  return invocations.some((invocation) => {
    if (inlineScript(invocation) !== undefined) return false;
    const skipped = isQuoted(invocation) ? quotedWords(invocation) : [];
    return spellings(invocation, /^.*\//).some((words) =>
      pattern.test(words.filter((word) => !skipped.includes(word)).join(' ')),
    );
  });
}

function isListed(invocation: Invocation, prefixes: string[]): boolean {
  if (inlineScript(invocation) !== undefined || programOf(invocation) === 'cd' || !invocation.words.length) return true;
  const lines = spellings(invocation, /^(\/usr(\/local)?)?\/bin\//).map((words) => `${words.join(' ')} `);
  // A prefix ends at a word's end, unless it ends in a sign, as "./scripts/" does.
  return prefixes.some((prefix) =>
    lines.some((line) => line.startsWith(prefix.trim().replace(/\s+/g, ' ').replace(/\w$/, '$& '))),
  );
}

/** As written, without wrappers such as `env`, and without the program's folder. */
const spellings = ({ words, argv }: Invocation, folder: RegExp): string[][] => [
  words,
  argv,
  [(argv[0] ?? '').replace(folder, ''), ...argv.slice(1)],
];
