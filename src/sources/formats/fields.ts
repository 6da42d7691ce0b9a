import { KelixError } from '../../util/errors.ts';
import { oneLine, some } from '../../util/text.ts';

/** The values under these keys, of a row of CSV or an object of JSON or YAML. */
export type Fields = (...keys: string[]) => string[];

/** So that `dependsOn`, `depends_on` and `Depends on` are one key. */
export const plainKey = (key: string): string =>
  key
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[^\p{L}\d]/gu, '');

export function fieldsOf(pairs: [key: string, values: string[]][]): Fields {
  const byKey = new Map<string, string[]>();
  for (const [key, values] of pairs)
    if (values.length) byKey.set(plainKey(key), [...(byKey.get(plainKey(key)) ?? []), ...values]);
  return (...keys) => keys.flatMap((key) => byKey.get(plainKey(key)) ?? []);
}

export const labelled = (label: string, lines: string[]): string[] => lines.map((line) => `${label}: ${line}`);

export function quotedKeys(keys: string[]): string {
  const quoted = [...new Set(keys)].map((key) => `"${oneLine(key, 40)}"`);
  return some(quoted, 20);
}

/** The refusal of a file that lacks the one column or key without which there is no task. */
export function lacking(kind: 'column' | 'key', what: string, name: string, found: string[]): KelixError {
  return new KelixError(
    `its format is unknown: no ${kind} holds ${what}. It has ${found.length ? `the ${kind}s ${quotedKeys(found)}` : `no ${kind}s`}. Name the right ${kind} ${name}, and import it again.`,
  );
}
