import type { Incoming, Reading } from '../incoming.ts';
import { inOrder } from '../incoming.ts';
import { type Entry, field, isEntry } from './json.ts';
import { rankOf, stateOf } from './tickets.ts';

const rankIn = (story: Entry) => rankOf(field(story, 'priority')[0], Number.MAX_SAFE_INTEGER);

const isDone = (story: Entry) =>
  ['passes', 'complete', 'completed', 'done', 'status'].some((key) =>
    /^(true|done|completed?|pass(ed|ing)?|closed|finished)$/i.test(String(story[key])),
  );

function stateIn(story: Entry): Pick<Incoming, 'status' | 'skip'> {
  const [word = ''] = field(story, 'status');
  if (isDone(story)) return { status: 'done' };
  return /^(cancel|won.?t|defer|draft)/i.test(word) ? stateOf(word) : { status: 'ready' };
}

/** A prd.json. Without any `dependencies` in it, the order of priority is the order of work. */
export function readPrd(data: unknown): Reading | undefined {
  const lists = isEntry(data) ? [data.userStories, data.user_stories, data.stories, data.tasks, data.features] : [data];
  const stories: unknown[] | undefined = lists.find(Array.isArray);
  if (!stories) return undefined;
  const read = stories
    .filter(isEntry)
    .sort((a, b) => rankIn(a) - rankIn(b))
    .flatMap((story) => {
      const descriptions = field(story, 'description', 'story');
      const [title] = [...field(story, 'title', 'name'), ...descriptions];
      const criteria = field(story, 'acceptanceCriteria', 'acceptance_criteria', 'acceptance', 'steps').map(
        (line) => `- ${line}`,
      );
      const details = [...descriptions.filter((line) => line !== title), ...criteria, ...field(story, 'notes')];
      if (!title) return [];
      const item: Incoming = {
        id: field(story, 'id')[0],
        title,
        details,
        ...stateIn(story),
        after: [],
      };
      return { item, needs: field(story, 'dependencies', 'dependsOn', 'depends_on') };
    });
  const items = read.map(({ item }) => item);
  const byName = new Map(items.flatMap((item) => [[item.title, item] as const, [item.id, item] as const]));
  for (const { item, needs } of read) {
    item.after = needs.flatMap((name) => byName.get(name) ?? []);
    item.details.push(...needs.filter((name) => !byName.has(name)).map((name) => `Needs: ${name}`));
    if (item.id && /^\d+$/.test(item.id)) item.id = `prd-${item.id}`;
  }
  const skipped = Array.from({ length: stories.length - items.length }, () => 'without a title or a description');
  return {
    format: 'a list of stories',
    prefix: 'prd',
    items: read.some(({ needs }) => needs.length) ? items : inOrder(items),
    skipped,
  };
}
