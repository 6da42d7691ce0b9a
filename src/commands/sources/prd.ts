import stripJsonComments from 'strip-json-comments';
import { KelixError, messageOf } from '../../util/errors.ts';
import { oneLine } from '../../util/text.ts';
import type { Incoming, Reading } from './incoming.ts';
import { inOrder } from './incoming.ts';

type Story = Record<string, unknown>;

const RANKS: Record<string, number> = {
  critical: 0,
  urgent: 0,
  highest: 0,
  must: 1,
  high: 1,
  should: 2,
  medium: 2,
  normal: 2,
  could: 3,
  low: 3,
  lowest: 4,
};
const isStory = (value: unknown): value is Story =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function texts(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(texts);
  if (isStory(value))
    return [
      Object.values(value)
        .filter((part) => typeof part === 'string')
        .join(': '),
    ];
  return (typeof value === 'string' && value.trim()) || typeof value === 'number' ? [String(value).trim()] : [];
}

const field = (story: Story, ...keys: string[]) => keys.flatMap((key) => texts(story[key]));

function rankOf(story: Story): number {
  const word = field(story, 'priority')[0]?.toLowerCase() ?? '';
  return /^p?\d+(\.\d+)?$/.test(word)
    ? Number(word.replace('p', ''))
    : Object.hasOwn(RANKS, word)
      ? (RANKS[word] ?? 0)
      : Number.MAX_SAFE_INTEGER;
}

const isDone = (story: Story) =>
  ['passes', 'complete', 'completed', 'done', 'status'].some((key) =>
    /^(true|done|completed?|pass(ed|ing)?|closed|finished)$/i.test(String(story[key])),
  );

/** A prd.json. Without any `dependencies` in it, the order of priority is the order of work. */
export function readPrd(text: string): Reading {
  const stories = storiesIn(text);
  const read = stories
    .filter(isStory)
    .sort((a, b) => rankOf(a) - rankOf(b))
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
        status: isDone(story) ? 'done' : 'ready',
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

function storiesIn(text: string): unknown[] {
  let data: unknown;
  try {
    data = JSON.parse(stripJsonComments(text.replace(/^\s*```\w*$/gm, ''), { trailingCommas: true }));
  } catch (error) {
    const at = /position (\d+)/.exec(messageOf(error))?.[1];
    const place = at ? ` on line ${text.slice(0, Number(at)).split('\n').length}` : '';
    throw new KelixError(
      `its JSON is broken${place} (${oneLine(messageOf(error), 120)}). Mend that, and import it again.`,
    );
  }
  const stories = (
    isStory(data) ? [data.userStories, data.user_stories, data.stories, data.tasks, data.features] : [data]
  ).find(Array.isArray);
  if (!stories)
    throw new KelixError(
      'its format is unknown. JSON must be a list of stories, or hold one as "userStories" or "stories".',
    );
  return stories;
}
