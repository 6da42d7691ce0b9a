import { basename, extname } from 'node:path';
import { scanMarkdown } from '../../backlog/markdown.ts';
import { slug } from '../../util/text.ts';
import { createMarker, inOrder, type Reading, type State } from '../incoming.ts';
import { listsWork, settle } from './family.ts';
import { type Box, bare, boxesIn, nested, titleOf } from './outline.ts';
import { stateOfBox, waitForNamed } from './remarks.ts';

const TASK_HEADING = /^(?:\*\*)?((?:Task|Iteration) +(?:\d|N\b)[\w.+-]{0,8})\s*[:.–—-](?:\*\*)?\s+(.+)/i;
const OPTIONAL = /[([]optional[)\]]|^optional:/i;
const DONE_MARK = /^(?:✅|\[x\])|(?:✅|\[x\]|\((?:done|completed?)\))$/i;

interface Section {
  label: string;
  heading: string;
  lines: string[];
  /** The other headings above it. */
  headings: string[];
  /** The places of the tasks above it, the nearest first. */
  parents: number[];
}

/** A plan with a heading for each task, whose boxes are that task's steps. Undefined without such a heading. */
export function readPlan(text: string, file: string, guides: string[]): Reading | undefined {
  const { sections, outside } = sectionsIn(text.split('\n'));
  if (sections.length === 0) return undefined;
  const formerMarks = createFormerMarks(sections.flatMap(({ lines }) => boxesIn(lines.join('\n'))));
  const items = sections.map((section) => {
    const { label, heading, lines, parents } = section;
    const body = lines.join('\n').replace(/\n-{3,}\s*$/, '');
    const steps = boxesIn(body);
    return {
      name: label.replace(/^\w+ +|\.$/g, ''),
      title: bare(heading.replace(/^([^*]*)\*\*$/, '$1')),
      details: [`Follow ${guides.join(' and ')}, for its ${label} only.`, body],
      ...stateOfSection(section, steps),
      after: [],
      section: label,
      formerly: formerMarks(steps),
      isGroup: !listsWork(lines) && !body.includes('```'),
      parents,
    };
  });
  settle(items, ({ parents }) => parents.flatMap((at) => items[at] ?? []));
  return {
    format: 'a plan with a heading for each task',
    prefix: slug(basename(file, extname(file)).replace(/^[\d-]+/, ''), 30) || 'plan',
    items: waitForNamed(inOrder(items)),
    skipped: boxesIn(outside.join('\n')).map(() => 'a box outside any task'),
    guides,
  };
}

/** Where the heading and the steps disagree, the owner decides. */
function stateOfSection({ heading, lines, headings }: Section, steps: Box[]): State {
  const done = steps.every((step) => step.done) && (steps.length > 0 || DONE_MARK.test(heading));
  // Further down, a line that starts with "Status:" is as likely a part of the work.
  const first = lines.filter((line) => line.trim()).slice(0, 4);
  const state = stateOfBox({ text: heading, done, mark: '', lines: first, headings });
  return state.status === 'ready' && (DONE_MARK.test(heading) || OPTIONAL.test(heading))
    ? { status: 'proposed' }
    : state;
}

/** Steps such as "Commit" recur in every task, so they tell a task only if it has no open step of its own. */
function createFormerMarks(all: Box[]): (steps: Box[]) => string[] {
  const mark = createMarker();
  const times = new Map<string, number>();
  for (const { text } of all) times.set(titleOf(text), (times.get(titleOf(text)) ?? 0) + 1);
  return (steps) => {
    const marked = nested(steps).map(({ box }) => ({ box, mark: mark(titleOf(box.text)) }));
    const own = marked.filter(({ box }) => !box.done && times.get(titleOf(box.text)) === 1);
    return (own.length ? own : marked).map((step) => step.mark);
  };
}

/** A heading, with its place among the tasks if it is one. */
interface Above {
  level: number;
  text: string;
  place?: number;
}

function sectionsIn(lines: string[]) {
  const { visible } = scanMarkdown(lines);
  const sections: Section[] = [];
  const outside: string[] = [];
  const linesOf = (above: Above[]) => above.flatMap(({ place = -1 }) => sections[place] ?? [])[0]?.lines ?? outside;
  let above: Above[] = [];
  for (const [at, line] of lines.entries()) {
    const [, marks = '', text = ''] = /^ {0,3}(#{1,6})\s+(.*)/.exec(visible[at] ?? '') ?? [];
    const [, label = '', heading] = TASK_HEADING.exec(text.replace(/[\u00a0\u202f]/g, ' ')) ?? [];
    const level = marks.length;
    if (!level) {
      linesOf(above).push(line);
      continue;
    }
    above = above.filter((other) => other.level < level);
    if (heading) {
      const headings = above.flatMap((other) => (other.place === undefined ? other.text : []));
      sections.push({ label, heading, lines: [], headings, parents: above.flatMap(({ place }) => place ?? []) });
    }
    above.unshift({ level, text, place: heading ? sections.length - 1 : undefined });
    if (!heading) linesOf(above).push(line);
  }
  return { sections, outside };
}
