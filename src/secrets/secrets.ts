// Each starts at a word boundary, so that "task-…" or "risk-…" is not taken for a key.
const PATTERNS: Record<string, RegExp> = {
  'github-token': /gh[pousr]_[A-Za-z0-9]{20,}/,
  'github-pat': /github_pat_\w{22,}/,
  'kiro-api-key': /ksk_[\w-]{16,}/,
  'aws-access-key': /(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])/,
  'slack-token': /(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}/,
  'slack-webhook': /hooks\.slack\.com\/services\/T\w+\/B\w+\/\w{16,}/,
  'anthropic-key': /sk-ant-[\w-]{16,}/,
  'openai-key': /sk-(?:(?:proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{20,})/,
  'linear-key': /lin_(?:api|oauth)_[A-Za-z0-9]{16,}/,
  'google-key': /AIza[\w-]{35}/,
  'npm-token': /npm_[A-Za-z0-9]{36}/,
  'generic-bearer': /(?<=[Bb]earer |BEARER )[\w.~+/-]{20,}=*/,
};
const LABELS = Object.keys(PATTERNS);
const TOKEN = new RegExp(
  `(?:(?<![A-Za-z0-9])|(?<=\\\\[nrt]|%3[AD]|\\[[\\d;]{0,9}m))(?:${Object.values(PATTERNS)
    .map(({ source }) => `(${source})`)
    .join('|')})`,
  'g',
);
const MAYBE_TOKEN = /gh[pousr]_|github_pat|ksk_|A[KS]IA|xox|xapp|hooks\.slack|sk-|lin_|AIza|npm_|earer |EARER /;
const KEY_BEGIN = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,30}-----/;
// Bounded to what a key is made of, so that a stray BEGIN line does not swallow the rest of a log.
const KEY_BODY = String.raw`(?:(?:\s|\\+[nr])+(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info): [\w,-]+))`;
const KEY_END = String.raw`(?:[\w+/=\s\\]{0,40}-----END [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,30}-----)`;
const KEY = new RegExp(
  `${KEY_BEGIN.source}(?:(?:(?!-----BEGIN )[\\s\\S]){0,16000}?-----END [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,30}-----|${KEY_BODY}{0,400})`,
  'g',
);
const WHOLE_KEY = new RegExp(
  `${KEY_BEGIN.source}${KEY_BODY.replace('\\s|', '[\\s"\',]|\\+(?![A-Za-z0-9+/=]{15})|')}{1,400}${KEY_END}?`,
  'g',
);

const CREDENTIAL_NAME =
  /(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|API_?KEY|ACCESS_KEY|PRIVATE_KEY|AUTH_?TOKEN|WEBHOOK)(_|$)|_(KEY|PAT|PASS|PWD|AUTH|DSN)$|^PGPASSWORD$/i;

/** Whoever has it can forge a check's verdict, so no setting passes it on. */
export const CLUSTER_VARIABLE = 'KELIX_CLUSTER_CREDENTIALS';

export const isCredential = (name: string, value = ''): boolean =>
  (CREDENTIAL_NAME.test(name) && !/^GIT_CONFIG_KEY/.test(name)) ||
  (/^\w[\w+.-]*:\/\/[^/\s:@]*:[^/\s@]+@/.test(value) && !/_proxy$/i.test(name));

const withheld = new Set<string>();

/** For the tokens of `kelix auto`. No setting, and no registry's file, then passes them on. */
export function withholdFromAll(...tokens: (string | undefined)[]): void {
  for (const token of tokens) if (token?.trim()) withheld.add(token.trim());
}

export const holdsWithheld = (text = ''): boolean => [...withheld].some((token) => text.includes(token));

let values: [name: string, value: string][] | undefined;

/** Short values, plain words and paths would match innocent text. */
function credentialValues(): [string, string][] {
  values ??= Object.entries(process.env)
    .flatMap(([name, value = '']): [string, string][] =>
      isCredential(name, value) && value.length >= 8 && !/^([/~].*|[a-z]{8,11})$/.test(value) ? [[name, value]] : [],
    )
    .sort((a, b) => b[1].length - a[1].length);
  return values;
}

const labelOf = (groups: unknown[]) => LABELS[groups.findIndex(Boolean)] ?? 'secret';

/** In front of everything that Kelix writes or prints. */
export function scrub(text: string): string {
  let clean = text;
  for (const [name, value] of credentialValues()) {
    if (clean.includes(value)) clean = clean.replaceAll(value, `[REDACTED:${name}]`);
  }
  if (clean.includes('PRIVATE KEY')) clean = clean.replace(KEY, '[REDACTED:private-key-block]');
  return MAYBE_TOKEN.test(clean) ? clean.replace(TOKEN, (_, ...groups) => `[REDACTED:${labelOf(groups)}]`) : clean;
}

/** For a stream of whole lines. Only a private key spans lines, so only that needs memory. */
export function createStreamScrubber(): (lines: string) => string {
  let inKey = false;
  return (lines) => {
    let text = lines;
    if (inKey) {
      text = text.replace(/^(?:[ \t>+-]*(?:[A-Za-z0-9+/=]*|(?:Proc-Type|DEK-Info): .*)\r?\n)*/, '');
      inKey = text === '';
      text = text.replace(/^.*-----END [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,30}-----.*\n/, '');
    }
    const begin = text.lastIndexOf('-----BEGIN ');
    if (begin >= 0) inKey = KEY_BEGIN.test(text.slice(begin)) && !text.includes('-----END ', begin);
    return scrub(text);
  };
}

export interface Secret {
  label: string;
  /** One line of it, by which to look for it in the repository. */
  value: string;
}

const EXAMPLE = /example|placeholder|your[_-]|dummy|redacted|(.)\1{11}|x{8}/i;

/** The secrets in a text, leaving out documented examples. */
export function findSecrets(text: string): Secret[] {
  const tokens = MAYBE_TOKEN.test(text)
    ? [...text.matchAll(TOKEN)].map(([value, ...groups]) => ({ label: labelOf(groups), value }))
    : [];
  const keys = [...text.matchAll(WHOLE_KEY)].map(([block]) => {
    const lines = block.replace(/\\+[nr]/g, '\n').match(/[A-Za-z0-9+/=]{16,}/g) ?? [];
    // The first line is the same in every key of a kind.
    return { label: 'private-key-block', value: lines[lines.length >> 1] ?? block };
  });
  const own = credentialValues().flatMap(([label, value]) => (text.includes(value) ? [{ label, value }] : []));
  const isWords = ({ label, value }: Secret) => label === 'generic-bearer' && !/\d.*\d.*\d.*\d/.test(value);
  return [...[...tokens, ...keys].filter((secret) => !EXAMPLE.test(secret.value) && !isWords(secret)), ...own];
}
