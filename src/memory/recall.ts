import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { NewTask } from '../backlog/task.ts';
import { PATHS } from '../config/paths.ts';
import { MB, namesIn, readEnd, readUntrusted } from '../util/files.ts';
import type { EpisodeItem } from './episodes.ts';
import { readEpisode } from './episodes.ts';
import type { MemoryFiles } from './files.ts';
import { filesIn, SKILL_FOLDERS } from './files.ts';
import { notesIn } from './notes.ts';
import type { Item, Ranked } from './search-index.ts';
import { SearchIndex } from './search-index.ts';
import type { SkillCache } from './skills.ts';
import { findSkills } from './skills.ts';

/** About the last thousand episodes. Older ones are for `kelix memory search`, so that a prompt's time does not grow. */
const EPISODE_BYTES = 300_000;
const OWN_FAILURES = 3;
const NEWEST_MAIL = 50;
const SHARED_SKILLS = '.kelix/fleet/skills';

/** Ranks each layer of memory against a task. One lasts a run, and keeps its indexes between iterations. */
export class Recall {
  readonly #root: string;
  readonly #indexes = { episodes: new SearchIndex(), notes: new SearchIndex(), skills: new SearchIndex() };
  readonly #skills: SkillCache = new Map();
  readonly #warned = new Set<string>();
  #episodes = new Map<string, EpisodeItem | undefined>();
  #notes = { text: '', items: [] as Item[] };

  constructor(root: string) {
    this.#root = root;
  }

  rank(
    files: MemoryFiles,
    task: NewTask,
    query: string,
  ): { episodes: Ranked[]; notes: Ranked[]; skills: Ranked[]; warnings: string[] } {
    const text = files.read(PATHS.memory) ?? '';
    if (text !== this.#notes.text)
      this.#notes = {
        text,
        items: [...new Map(notesIn(text, PATHS.memory).map((note) => [note.text, note])).values()],
      };
    const own = findSkills(files, SKILL_FOLDERS, this.#skills);
    // The Python Kelix shared skills through a folder that is in no worktree.
    const shared = findSkills(filesIn(this.#root), [SHARED_SKILLS], this.#skills).skills.filter(
      ({ name }) => !own.skills.some((skill) => skill.name === name),
    );
    const skills = [...shared.map((skill) => ({ ...skill, path: join(this.#root, skill.path) })), ...own.skills]
      .filter(({ standing }) => standing === 'active')
      .map(({ name, description, path }) => ({
        text: `- ${name}: ${description} (${path})`,
        words: `${name} ${description}`,
        source: path,
        skill: name,
      }));
    const warnings = own.broken.filter((warning) => !this.#warned.has(warning) && this.#warned.add(warning).size <= 10);
    return {
      episodes: this.#rankEpisodes(task, query),
      notes: this.#indexes.notes.rank(this.#notes.items, query),
      skills: this.#indexes.skills.rank(skills, query),
      warnings,
    };
  }

  /** Newest first. */
  mail(): Ranked[] {
    const notes = namesIn(join(this.#root, PATHS.mailbox))
      .slice(-NEWEST_MAIL)
      .flatMap((name) => {
        const source = `${PATHS.mailbox}/${name}`;
        const text = !name.startsWith('.') && readUntrusted(this.#root, source, MB)?.trim();
        return text
          ? {
              text: `--- ${name}\n${text}`,
              source,
              score: null,
              why: 'the newest mail',
              time: statSync(join(this.#root, source)).mtimeMs,
            }
          : [];
      });
    return notes.reverse().sort((a, b) => b.time - a.time);
  }

  #rankEpisodes({ id, title }: NewTask, query: string): Ranked[] {
    const known = this.#episodes;
    const lines = readEnd(join(this.#root, PATHS.episodes), EPISODE_BYTES).split('\n');
    this.#episodes = new Map(lines.map((line) => [line, known.get(line) ?? readEpisode(line)]));
    const items = [...this.#episodes.values()].filter((item) => item !== undefined);
    const failures = items
      .filter((item) => item.failed && item.task === id && (!item.title || item.title === title))
      .slice(-OWN_FAILURES)
      .reverse();
    const others = this.#indexes.episodes.rank(
      items.filter((item) => !failures.includes(item)),
      query,
    );
    return [...failures.map((item) => ({ ...item, score: null, why: 'a recent failure of this task' })), ...others];
  }
}
