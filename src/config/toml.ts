import { resolve } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { parse, TomlError } from 'smol-toml';
import * as z from 'zod';
import { KelixError } from '../util/errors.ts';
import { MB, readText } from '../util/files.ts';
import { nearest, normalised } from '../util/text.ts';

export function readToml<Schema extends z.ZodType>(root: string, file: string, schema: Schema): z.infer<Schema> {
  return parseToml(readText(resolve(root, file), MB)?.text ?? '', file, schema);
}

/** Every problem becomes one line that names the file, the line and the fix. */
export function parseToml<Schema extends z.ZodType>(source: string, file: string, schema: Schema): z.infer<Schema> {
  const text = normalised(source);
  const result = schema.safeParse(parseSyntax(text, file), { reportInput: true });
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap((issue) => describe(issue, schema));
  throw new KelixError(problems.map(({ path, message }) => `${file}:${lineOf(text, path)}: ${message}`).join('\n'));
}

function parseSyntax(text: string, file: string): unknown {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const line = text.split('\n')[error.line - 1] ?? '';
    const reason = error.message.split('\n')[0]?.replace('Invalid TOML document: ', '');
    throw new KelixError(`${file}:${error.line}: ${reason}. ${syntaxAdvice(line)}\n  ${line.trim().slice(0, 200)}`);
  }
}

function syntaxAdvice(line: string): string {
  if (/[“”‘’]/.test(line)) return 'Replace the curly quotes with straight ones.';
  if (/[\u00a0\u200b\u3000]/.test(line)) return 'The line holds an invisible or no-break space: type it again.';
  if (line.includes('\\')) return "Put text with backslashes in 'single quotes'.";
  return 'Write each key once, as key = "text", key = 5, key = true or key = ["a", "b"].';
}

type Path = readonly PropertyKey[];

function describe(issue: z.core.$ZodIssue, schema: z.ZodType): { path: Path; message: string }[] {
  const { path } = issue;
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: unknownName(schema, path, key, issue.input?.[key]),
    }));
  }
  const name = path.filter((part) => typeof part === 'string').join('.');
  return [{ path, message: `${name} ${expectation(issue)}.` }];
}

function expectation(issue: z.core.$ZodIssue): string {
  const got = JSON.stringify(issue.input);
  if (issue.code === 'invalid_value') return `must be one of ${issue.values.join(', ')}, not ${got}`;
  if (issue.code === 'too_small') return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`;
  if (issue.code === 'too_big') return `must be at most ${issue.maximum}`;
  if (issue.code !== 'invalid_type') return issue.message;
  if (issue.input === undefined) return 'is missing. Add it';
  const kinds: Record<string, string> = {
    array: `a list, such as [${typeof issue.input === 'string' ? got : '"a", "b"'}]`,
    boolean: 'true or false, without quotes',
    int: 'a whole number',
    number: 'a number, without quotes',
    object: 'a table',
    string: 'text in quotes',
  };
  return `must be ${kinds[issue.expected] ?? issue.expected}, not ${got}`;
}

function unknownName(schema: z.ZodType, path: Path, key: string, value: unknown): string {
  const known = keysAt(schema, path);
  const guess = nearest(key, known);
  if (path.length === 0 && typeof value === 'object' && !Array.isArray(value)) {
    return `unknown table [${key}]. Did you mean [${guess ?? closest(key, known)}]?`;
  }
  const home = keysAt(schema, []).find((table) => keysAt(schema, [table]).includes(key));
  const place = path.length ? `in [${String(path[0])}]` : 'outside any table';
  const advice = home ? `It belongs under [${home}].` : `Did you mean ${guess ?? closest(key, known)}?`;
  return `unknown key ${key} ${place}. ${advice}`;
}

function keysAt(schema: z.core.$ZodType | undefined, path: Path): string[] {
  if (schema instanceof z.ZodPrefault || schema instanceof z.ZodDefault) return keysAt(schema.unwrap(), path);
  if (schema instanceof z.ZodArray) return keysAt(schema.element, path.slice(1));
  if (schema instanceof z.ZodRecord) return keysAt(schema.valueType, path.slice(1));
  if (!(schema instanceof z.ZodObject)) return [];
  return path.length ? keysAt(schema.shape[String(path[0])], path.slice(1)) : Object.keys(schema.shape);
}

/** The parser keeps no positions, so this finds the line whose dotted name shares the most with the path. */
function lineOf(text: string, path: Path): number {
  const parts = (name: string) => name.split('.').map((part) => part.trim().replace(/^["']|["']$/g, ''));
  const seen = new Map<string, number>();
  let table: string[] = [];
  let best = { line: 1, shared: 0 };
  for (const [index, line] of text.split('\n').entries()) {
    const [, repeated, header] = /^\s*\[(\[)?([^\],]+)\]\]?\s*(#.*)?$/.exec(line) ?? [];
    if (header) {
      seen.set(header, (seen.get(header) ?? -1) + 1);
      table = [...parts(header), ...(repeated ? [String(seen.get(header))] : [])];
    }
    const key = /^\s*([^\s#=][^#=]*)=/.exec(line)?.[1];
    const name = key ? [...table, ...parts(key)] : table;
    const differs = path.findIndex((part, at) => String(part) !== name[at]);
    const shared = differs < 0 ? path.length : differs;
    if (shared > best.shared) best = { line: index + 1, shared };
  }
  return best.line;
}
