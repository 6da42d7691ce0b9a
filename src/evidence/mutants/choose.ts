import { createHash } from 'node:crypto';
import { type Comparison, changedStatements, changesBehaviour, compare, shortenedFunctions } from './compare.ts';
import { countErrors } from './parse.ts';
import { findPlaces, type Place } from './places.ts';
import { spread } from './spread.ts';
import { descend, isFunction, lineage, scopeOf } from './syntax.ts';

/** `before` is empty for a new file, and `after` for a deleted one. */
export interface ChangedFile {
  path: string;
  before: string;
  after: string;
}

export interface Mutant {
  /** The same for the same fault on the same text, also if lines above it come or go. */
  id: string;
  path: string;
  /** A changed line of `after`, from 1. */
  line: number;
  /** The mutated file is `after.slice(0, start) + text + after.slice(end)`. */
  start: number;
  end: number;
  text: string;
  /** For the owner: "the condition was negated". */
  fault: string;
}

export type ChangeKind =
  | 'inert' // only comments, docstrings, blank lines or formatting changed
  | 'mutable' // it has a place for a mutant, whether or not one was chosen
  | 'removal' // no place, and it removes statements that did not move to another of these files
  | 'other' // no place: imports, types, log lines, plain declarations, examples, generated code
  | 'unparsed'; // no grammar, too large, or errors in the changed lines

type Candidate = Place & { path: string; source: string };

/**
 * Small faults in the changed lines, those to try first at the front, and what kind of change each file has.
 * `shortened` are the functions, as `path:line`, that only lost statements while the rest of their file has the mutants.
 */
export async function chooseMutants(
  files: ChangedFile[],
  most: number,
): Promise<{ mutants: Mutant[]; kinds: Map<string, ChangeKind>; shortened: string[] }> {
  const kinds = new Map<string, ChangeKind>();
  const compared = new Map<string, Comparison>();
  for (const { path, before, after } of files.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    const result = await compare(path, before, after);
    if (typeof result === 'string') kinds.set(path, result);
    else compared.set(path, result);
  }

  const all = [...compared.values()];
  const gone = new Set(all.flatMap(({ before }) => [...before.lines.values()].map((text) => text.trim())));
  const arrived = new Set(all.flatMap(({ after }) => changedStatements(after)));
  const candidates = [...compared].map(([path, file]) => {
    const places = changesBehaviour(file) ? findPlaces(file, gone) : [];
    if (places.length > 0) kinds.set(path, 'mutable');
    else kinds.set(path, changedStatements(file.before).every((shape) => arrived.has(shape)) ? 'other' : 'removal');
    return places.map((place) => ({ ...place, path, source: file.after.source }));
  });

  const mutants: Mutant[] = [];
  for (const candidate of spread(candidates)) {
    if (mutants.length >= most) break;
    if (await parses(candidate)) mutants.push(toMutant(candidate));
  }
  const shortened = [...compared]
    .filter(([path]) => kinds.get(path) === 'mutable')
    .flatMap(([path, file]) => shortenedFunctions(file, arrived).map((line) => `${path}:${line}`));
  return { mutants, kinds, shortened };
}

async function parses({ source, edit: { node, text } }: Candidate): Promise<boolean> {
  const errors = await countErrors(source.slice(0, node.start) + text + source.slice(node.end), node.language);
  return errors === 0 || errors <= (await countErrors(source, node.language));
}

function toMutant({ path, source, line, edit: { node, text, fault } }: Candidate): Mutant {
  const scope = scopeOf(node);
  const lines = source.split('\n', line).map((each) => each.trim());
  // Equal lines are told apart by their order, from the first function of this name on.
  const functions = descend(lineage(node).at(-1) ?? node).filter(isFunction);
  const first = scope.name ? functions.find((each) => scopeOf(each).name === scope.name) : undefined;
  const twins = lines.slice((first?.line ?? 1) - 1).filter((each) => each === lines.at(-1)).length;
  const identity = [path, scope.name, lines.at(-1), twins, node.text.replace(/\s+/g, ' '), fault];
  const id = createHash('sha256').update(JSON.stringify(identity)).digest('hex').slice(0, 12);
  return { id, path, line, start: node.start, end: node.end, text, fault };
}
