import type { Config } from '../config/schema.ts';
import { some } from '../util/text.ts';
import { withheldVariables } from './environment.ts';
import type { Sandbox } from './sandbox.ts';

const WRITE = /read-only file ?system|EROFS|operation not permitted/i;
const NETWORK =
  /ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|resolve host|name resolution|unreachable|connect|allowlist|\b403\b/i;
const READ =
  /\bE?40[13]\b|ENEEDAUTH|publickey|unauthori[sz]ed|credentials|docker\.sock|\/\.(ssh|aws|kube|docker|netrc|npmrc|config)\b/i;

/** For a failure that a guard may have caused, the config keys that lift it. */
export function guardHint(
  { config, sandbox, root }: { config: Config; sandbox: Sandbox | undefined; root: string },
  said: string,
): string | undefined {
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

export const HINT = "If Kelix's guards are the cause:";
