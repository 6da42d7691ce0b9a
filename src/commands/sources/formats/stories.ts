import { parseDocument } from 'yaml';
import { createMarker, inOrder, type Reading } from '../incoming.ts';
import { field, isEntry } from './json.ts';
import { boxesIn, formerTitles } from './outline.ts';
import { linked, stateOf, type Ticket } from './tickets.ts';

export interface StoryFile {
  source: string;
  text: string;
}

/** One story to a file, as Backlog.md and BMAD keep them. Undefined if no file is one. */
export function readStories(files: StoryFile[]): Reading | undefined {
  const read = files.map((file) => ({ ...file, task: backlogTask(file.text), story: bmadStory(file.text) }));
  const tickets = read.flatMap(({ source, text, task, story }) => {
    const ticket = task ?? story;
    return ticket ? { ...ticket, source, file: source, formerly: formerTitles(boxesIn(text)).map(createMarker()) } : [];
  });
  if (tickets.length === 0) return undefined;
  const isBmad = !read.some(({ task }) => task);
  return {
    format: isBmad ? "BMAD's stories" : "Backlog.md's tasks",
    prefix: 'story',
    items: isBmad ? inOrder(linked(tickets)) : linked(tickets),
    skipped: read.flatMap(({ task, story }) => (task || story ? [] : 'a file that is no story')),
  };
}

function backlogTask(text: string): Ticket | undefined {
  const [whole = '', front = ''] = /^\s*--- *\n(.*?)\n--- *(?:\n|$)/s.exec(text) ?? [];
  // As text, so that the id 1.10 is not the number 1.1.
  const document = parseDocument(front, { schema: 'failsafe' });
  const head: unknown = /^id:/m.test(front) ? document.toJS() : undefined;
  if (!isEntry(head) || !head.status) return undefined;
  const [[name], [title]] = [field(head, 'id'), field(head, 'title')];
  if (!name || !title) return undefined;
  return {
    name,
    id: name,
    reference: name,
    title,
    details: [text.slice(whole.length).replace(/^<!-- [A-Z_:]+ -->\n?/gm, '')].filter((body) => body.trim()),
    ...stateOf(field(head, 'status')[0]),
    needs: field(head, 'dependencies'),
    parent: field(head, 'parent_task_id', 'parent')[0],
    urgency: field(head, 'priority')[0],
  };
}

function bmadStory(text: string): Ticket | undefined {
  const [heading = '', name, title] = /^# +Story +(\d[\w.-]{0,12}) *[:–—-] +(.+)/m.exec(text) ?? [];
  if (!name || !title) return undefined;
  const status = /^[#* -]{0,6}Status[*: ]{0,6}(?:\n{1,3}[*-]{0,2} ?)?([^\n*(]*)/im.exec(text)?.[1];
  return {
    name,
    id: `story-${name}`,
    reference: name,
    title: title.trim(),
    details: [text.slice(text.indexOf(heading) + heading.length)],
    ...stateOf(status),
    needs: [],
  };
}
