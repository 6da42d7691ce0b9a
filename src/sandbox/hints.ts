import type { Config } from '../config/schema.ts';
import { HINT, isPassing } from '../util/excerpt.ts';
import { some } from '../util/text.ts';
import { withheldVariables } from './environment.ts';
import type { Sandbox } from './sandbox.ts';

const WRITE = /read-only file ?system|EROFS|operation not permitted/i;
const NETWORK =
  /ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|resolve host|name resolution|is unreachable|(not|to) connect|connection (error|refused)|allowlist|(tunnel|proxy).*\b403\b/i;
/** A status alone is what any test of a server prints. */
const READ =
  /\bE40[13]\b|FETCH_40[13]|ENEEDAUTH|\(publickey|could not read Username|(locate|load|find) (\w+ )?credentials|docker\.sock|\/\.(ssh|aws|kube|docker|netrc|npmrc|config)\b|^(?=.*\b40[13]\b).*https:\/\/(?!localhost|127\.)/im;

/** For a failure that a guard may have caused, the config keys that lift it. */
export function guardHint(
  { config, sandbox, root }: { config: Config; sandbox: Sandbox | undefined; root: string },
  printed: string,
): string | undefined {
  const said = printed
    .split('\n')
    .filter((line) => !isPassing(line))
    .join('\n');
  const withheld = withheldVariables(config, {}, root);
  const named = withheld.filter((name) => said.includes(name));
  const hints = [
    sandbox && WRITE.test(said) && 'security.writable opens a folder',
    sandbox && READ.test(said) && 'security.readable shows a credential file',
    sandbox && config.security.network !== 'open' && NETWORK.test(said) && 'security.network allows a host',
    (named.length > 0 || (withheld.length > 0 && READ.test(said))) &&
      `security.pass_env passes ${some(named) || 'a credential variable'}`,
  ].filter(Boolean);
  return hints.length ? `${HINT} ${hints.join('; ')}.` : undefined;
}
