import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { PATHS } from '../config/paths.ts';
import { asset, assetsUnder } from '../util/assets.ts';
import { KelixError } from '../util/errors.ts';
import { MB, readText, writeFile } from '../util/files.ts';
import { hash, normalised } from '../util/text.ts';

// Where a prompt comes from: the owner's edited copy, or else Kelix itself.

/** What Kelix reads back depends on these. */
const FIXED = ['appendix', 'review-end', 'review-tests'];

export const promptPath = (name: string): string => `${PATHS.prompts}/${name}.md`;

/** As [name, text]. */
export const editablePrompts = (): [string, string][] =>
  assetsUnder('assets/prompts')
    .map(([file, text]): [string, string] => [file.replace(/\.md$/, ''), text])
    .filter(([name]) => !FIXED.includes(name));

export const fingerprintOf = (text: string): string => hash(normalised(text).trim(), 12);

const isUnedited = (text: string): boolean => asset('assets/shipped-prompts.txt').includes(fingerprintOf(text));

const readOwn = (root: string, file: string): string => readText(resolve(root, file), MB)?.text ?? '';

/** A copy that nobody has edited would only hold back what Kelix has learned to say since. */
export function loadTemplate(root: string, name: string, file = promptPath(name)): string {
  const own = readOwn(root, file);
  const isStale = file === promptPath(name) && isUnedited(own);
  return own.trim() && !isStale ? normalised(own) : asset(`assets/prompts/${name}.md`);
}

export const uneditedCopies = (root: string): string[] =>
  editablePrompts()
    .map(([name]) => promptPath(name))
    .filter((path) => isUnedited(readOwn(root, path)));

/** `kelix prompt --copy`. Returns the path. */
export function copyPrompt(root: string, name: string): string {
  const all = new Map(editablePrompts());
  const [text, path] = [all.get(name), promptPath(name)];
  if (!text) throw new KelixError(`there is no prompt named ${name}. The prompts are ${[...all.keys()].join(', ')}.`);
  if (existsSync(join(root, path)) && !isUnedited(readOwn(root, path)))
    throw new KelixError(`${path} has your edits. Move it away to get a new copy.`, 1);
  writeFile(join(root, path), text);
  return path;
}
