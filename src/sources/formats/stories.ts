import { parse } from 'yaml';
import { KelixError, messageOf } from '../../util/errors.ts';
import { createMarker, inOrder, type Reading } from '../incoming.ts';
import { withSteps } from './family.ts';
import { lacking } from './fields.ts';
import { field, fieldsIn, isEntry } from './json.ts';
import { boxesIn, formerTitles } from './outline.ts';
import { waitForNamed } from './remarks.ts';
import { stateOf } from './states.ts';
import { linked, standingIn, type Ticket } from './tickets.ts';

export interface StoryFile {
  source: string;
  text: string;
}

/** One story to a file, as Backlog.md and BMAD keep them. Undefined if no file is one. */
export function readStories(files: StoryFile[]): Reading | undefined {
  const read = files.map((file) => {
    const task = backlogTask(file);
    return { ...file, isTask: Boolean(task), found: task ? [task] : bmadStories(file.text) };
  });
  const tickets = read.flatMap(({ source, found }) => {
    const mark = createMarker();
    return found.map((ticket) => {
      const steps = boxesIn(ticket.details.join('\n'));
      return { ...ticket, ...withSteps(ticket, steps), source, file: source, formerly: formerTitles(steps).map(mark) };
    });
  });
  if (tickets.length === 0) return undefined;
  // A story's test plan or review repeats its heading, without its status.
  const finished = new Set(tickets.flatMap(({ name, status }) => (status === 'done' ? name : [])));
  for (const ticket of tickets) if (ticket.status === 'ready' && finished.has(ticket.name)) ticket.status = 'proposed';
  const isBmad = !read.some(({ isTask }) => isTask);
  return {
    format: isBmad ? "BMAD's stories" : "Backlog.md's tasks",
    prefix: 'story',
    items: isBmad ? waitForNamed(inOrder(linked(tickets))) : linked(tickets),
    skipped: read.flatMap(({ found }) => (found.length ? [] : 'a file that is no story')),
  };
}

const FRONT_MATTER = /^\s*--- *\n(.*?)\n--- *(?:\n|$)/s;

/** Names the key that keeps files with front matter from being Backlog.md's tasks. */
export function refuseFrontMatter(files: StoryFile[]): undefined {
  const keys = files.flatMap(({ text }) => FRONT_MATTER.exec(text)?.[1]?.match(/^[^\s:#-][^:\n]*(?=:)/gm) ?? []);
  const missing = ['title', 'status', 'id'].find((key) => !keys.includes(key));
  if (keys.length && missing) throw lacking('key', `the ${missing} of a task`, `"${missing}"`, keys);
}

function backlogTask({ source, text }: StoryFile): Ticket | undefined {
  const [whole = '', front = ''] = FRONT_MATTER.exec(text) ?? [];
  if (!/^id:/m.test(front) || !/^status:/m.test(front)) return undefined;
  const head = readFrontMatter(source, front);
  if (!isEntry(head)) return undefined;
  const [[name], [title]] = [field(head, 'id'), field(head, 'title')];
  if (!name || !title) return undefined;
  return {
    name,
    id: name,
    reference: name,
    title,
    details: [text.slice(whole.length).replace(/^<!-- [A-Z_:]+ -->\n?/gm, '')].filter((body) => body.trim()),
    ...standingIn(fieldsIn(head)),
  };
}

/** People leave a title with a colon, and an assignee with an @, unquoted, which YAML does not allow. */
function readFrontMatter(source: string, front: string): unknown {
  const quoted = front
    .replace(/^title: +([^\s"'>|].*)$(?!\n +\S)/m, (_, title: string) => `title: ${JSON.stringify(title.trim())}`)
    .replace(/^(assignee|reporter):.*(\n *-.*)*/gm, '');
  try {
    // As text, so that the id 1.10 is not the number 1.1.
    return parse(quoted, { schema: 'failsafe', logLevel: 'error' });
  } catch (error) {
    const why = messageOf(error).split(/ at line |\n/)[0];
    throw new KelixError(`the front matter of ${source} is not YAML (${why}). Mend that, and import it again.`);
  }
}

function bmadStories(text: string): Ticket[] {
  const headings = [...text.matchAll(/^# +Story +(\d[\w.-]{0,12}) *[:–—-] +(.+)/gm)];
  return headings.map(({ 0: heading, 1: name = '', 2: title = '', index }, at) => {
    const body = text.slice(index + heading.length, headings[at + 1]?.index);
    const status = /^[#* -]{0,6}Status[*: ]{0,6}(?:\n{1,3}[*-]{0,2} ?)?([^\n*(]*)/im.exec(
      at === 0 ? text.slice(0, index) + body : body,
    )?.[1];
    return {
      name,
      id: `story-${name}`,
      reference: name,
      section: `Story ${name}`,
      title: title.trim(),
      details: [body],
      ...stateOf(status),
      needs: [],
    };
  });
}
