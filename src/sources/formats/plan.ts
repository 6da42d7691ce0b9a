import { basename, extname } from 'node:path';
import { scanMarkdown } from '../../backlog/markdown.ts';
import { slug } from '../../util/text.ts';
import { createMarker, type Incoming, inOrder, type Reading } from '../incoming.ts';
import { type Box, bare, boxesIn, nested, titleOf } from './outline.ts';

const TASK_HEADING = /^(?:\*\*)?((?:Task|Iteration) +(?:\d|N\b)[\w.+-]{0,8})\s*[:.–—-](?:\*\*)?\s+(.+)/i;
const OPTIONAL = /[([]optional[)\]]|^optional:/i;
const DONE_MARK = /^(?:✅|\[x\])|(?:✅|\[x\]|\((?:done|completed?)\))$/i;

/** A plan with a heading for each task, whose boxes are that task's steps. Undefined without such a heading. */
export function readPlan(text: string, file: string, guides: string[]): Reading | undefined {
  const { sections, outside } = sectionsIn(text.split('\n'));
  if (sections.length === 0) return undefined;
  const formerMarks = createFormerMarks(sections.flatMap(({ lines }) => boxesIn(lines.join('\n'))));
  const items = sections.map(({ label, heading, lines }): Incoming => {
    const body = lines.join('\n').replace(/\n-{3,}\s*$/, '');
    const steps = boxesIn(body);
    const isTicked = steps.every(({ done }) => done);
    // Where the heading and the steps disagree, the owner decides.
    const open = DONE_MARK.test(heading) || OPTIONAL.test(heading) ? 'proposed' : 'ready';
    const isDone = isTicked && (steps.length > 0 || DONE_MARK.test(heading));
    return {
      title: bare(heading.replace(/^([^*]*)\*\*$/, '$1')),
      details: [`Follow ${guides.join(' and ')}, for its ${label} only.`, body],
      status: isDone ? 'done' : open,
      after: [],
      section: label,
      formerly: formerMarks(steps),
    };
  });
  return {
    format: 'a plan with a heading for each task',
    prefix: slug(basename(file, extname(file)).replace(/^[\d-]+/, ''), 30) || 'plan',
    items: inOrder(items),
    skipped: boxesIn(outside.join('\n')).map(() => 'a box outside any task'),
  };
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

function sectionsIn(lines: string[]) {
  const { visible } = scanMarkdown(lines);
  const sections: { label: string; heading: string; level: number; lines: string[] }[] = [];
  const outside: string[] = [];
  let open: (typeof sections)[0] | undefined;
  for (const [at, line] of lines.entries()) {
    const [, marks = '', text = ''] = /^ {0,3}(#{1,6})\s+(.*)/.exec(visible[at] ?? '') ?? [];
    const [, label = '', heading] = TASK_HEADING.exec(text.replace(/[\u00a0\u202f]/g, ' ')) ?? [];
    if (open && marks && marks.length <= open.level) open = undefined;
    if (heading) {
      open = { label, heading, level: marks.length, lines: [] };
      sections.push(open);
    } else (open?.lines ?? outside).push(line);
  }
  return { sections, outside };
}
