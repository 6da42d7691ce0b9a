import { basename, extname } from 'node:path';
import { scanMarkdown } from '../../../backlog/markdown.ts';
import { slug } from '../../../util/text.ts';
import { createMarker, type Incoming, inOrder, type Reading } from '../incoming.ts';
import { bare, boxesIn, formerTitles } from './outline.ts';

const TASK_HEADING = /^(?:\*\*)?(?:Task|Iteration) +(?:\d|N\b)[\w.+-]{0,8}\s*[:.–—-](?:\*\*)?\s+(.+)/i;
const DONE_MARK = /^(?:✅|\[x\])|(?:✅|\[x\]|\((?:done|completed?)\))$/i;

/** A plan with a heading for each task, whose boxes are that task's steps. Undefined without such a heading. */
export function readPlan(text: string, file: string, guides: string[]): Reading | undefined {
  const { sections, outside } = sectionsIn(text.split('\n'));
  if (sections.length === 0) return undefined;
  const mark = createMarker();
  const items = sections.map(({ heading, lines }): Incoming => {
    const body = lines.join('\n').replace(/\n-{3,}\s*$/, '');
    const steps = boxesIn(body);
    const isTicked = steps.every(({ done }) => done);
    // Where the heading and the steps disagree, the owner decides.
    const open = DONE_MARK.test(heading) ? 'proposed' : 'ready';
    const isDone = isTicked && (steps.length > 0 || DONE_MARK.test(heading));
    return {
      title: bare(heading.replace(/^([^*]*)\*\*$/, '$1')),
      details: [`Follow ${guides.join(' and ')}, for this task only.`, body],
      status: isDone ? 'done' : open,
      after: [],
      formerly: formerTitles(steps).map(mark),
    };
  });
  return {
    format: 'a plan with a heading for each task',
    prefix: slug(basename(file, extname(file)).replace(/^[\d-]+/, ''), 30) || 'plan',
    items: inOrder(items),
    skipped: boxesIn(outside.join('\n')).map(() => 'a box outside any task'),
  };
}

function sectionsIn(lines: string[]) {
  const { visible } = scanMarkdown(lines);
  const sections: { heading: string; level: number; lines: string[] }[] = [];
  const outside: string[] = [];
  let open: (typeof sections)[0] | undefined;
  for (const [at, line] of lines.entries()) {
    const [, marks = '', text = ''] = /^ {0,3}(#{1,6})\s+(.*)/.exec(visible[at] ?? '') ?? [];
    const heading = TASK_HEADING.exec(text.replace(/[\u00a0\u202f]/g, ' '))?.[1];
    if (open && marks && marks.length <= open.level) open = undefined;
    if (heading) {
      open = { heading, level: marks.length, lines: [] };
      sections.push(open);
    } else (open?.lines ?? outside).push(line);
  }
  return { sections, outside };
}
