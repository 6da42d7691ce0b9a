import { join } from 'node:path';
import { PATHS } from '../config/paths.ts';
import { MB, namesIn, readEnd, readIfThere } from '../util/files.ts';
import { readEpisode } from './episodes.ts';
import type { MemoryFiles } from './files.ts';
import { notesIn } from './notes.ts';
import type { Item } from './search-index.ts';
import { SearchIndex, termsOf } from './search-index.ts';
import { findSkills } from './skills.ts';

export interface Found {
  kind: 'episode' | 'note' | 'skill' | 'retrospective';
  text: string;
  source: string;
  task: string | null;
  run: string | null;
  score: number;
}

const MOST_INDEXED = 20_000;

/** Searches every layer and every past run, best first. */
export function searchMemory(root: string, files: MemoryFiles, query: string): Found[] {
  const terms = [...termsOf(query)];
  // A stem's last letter may differ from the word's. The rarest terms go first, so that a common one cannot crowd them out.
  const likely = (texts: string[]) => {
    const patterns = terms.map((term) => new RegExp(term.length > 3 ? term.slice(0, -1) : term, 'i'));
    const matches = patterns
      .map((pattern) => texts.filter((text) => pattern.test(text)).reverse())
      .sort((a, b) => a.length - b.length);
    return new Set([...new Set(matches.flat())].slice(0, MOST_INDEXED));
  };
  const lines = readEnd(join(root, PATHS.episodes), 400 * MB).split('\n');
  const wanted = likely(lines);
  const episodes = lines.flatMap((line) => (wanted.has(line) && readEpisode(line)) || []);
  const retrospectives = namesIn(join(root, PATHS.runs)).flatMap((run) => {
    const path = `${PATHS.runs}/${run}/retrospective.md`;
    const text = readIfThere(join(root, path)) ?? '';
    // Its table of iterations says again what the episodes do.
    return likely([text]).size ? notesIn(text.replace(/^\| .*/gm, ''), path).map((note) => ({ ...note, run })) : [];
  });
  const skills = findSkills(files).skills.map(({ name, description, body, path }) => ({
    text: `${name}: ${description}`,
    words: `${name} ${description} ${body}`,
    source: path,
  }));
  const of = (kind: Found['kind'], items: (Item & { task?: string; run?: string })[]) =>
    items.map((item) => ({ ...item, kind }));
  const all = [
    ...of('retrospective', retrospectives),
    ...of('episode', episodes),
    ...of('skill', skills),
    ...of('note', notesIn(files.read(PATHS.memory) ?? '', PATHS.memory)),
  ];
  return new SearchIndex()
    .rank(all, query)
    .flatMap(({ kind, text, source, task, run, score }) =>
      score === null
        ? []
        : { kind, text: text.replace(/^- /, ''), source, task: task || null, run: run || null, score },
    );
}
