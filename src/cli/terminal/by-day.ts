import type { Terminal } from '../../commands/morning/open-run.ts';
import { Halt } from '../../project/halt.ts';
import { openProject, type Project } from '../../project/project.ts';
import { narrate } from '../../report/terminal/narrate.ts';
import type { Row } from '../../report/terminal/row.ts';
import { confirm } from './ask.ts';
import { isInteractive, print } from './output.ts';
import { openRounds } from './progress.ts';
import { abortOnSignals } from './signals.ts';

/** Gives a command its project and its terminal: a line for each round of checks, and below that what the round is doing. */
export async function byDay(
  root: string,
  work: (project: Project, terminal: Terminal) => Promise<void>,
): Promise<void> {
  const project = await openProject(root);
  const panel = await openRounds();
  const say = (tone: Row['tone']) => (text: string) => panel.printAbove([{ tone, text }]);
  const warn = (text: string) => (panel.isLive ? say('warn')(text) : print([{ tone: 'warn', text }], process.stderr));
  const halt = new Halt();
  abortOnSignals().addEventListener('abort', () =>
    halt.request({ status: 'interrupted', reason: 'it got a signal' }, 'now'),
  );
  const terminal: Terminal = {
    done: say('ok'),
    tell: say('info'),
    warn,
    confirm: async (question) => !isInteractive() || confirm(question),
    halt,
    show: (event) => (event.type === 'warning' ? warn(event.message) : panel.printAbove(narrateByDay(event))),
    progress: panel.progress,
  };
  return work(project, terminal).finally(panel.close);
}

/** A drop says by itself what it did. */
const narrateByDay: typeof narrate = (event) =>
  event.type === 'tip_moved' && event.why.startsWith('dropped ') ? [] : narrate(event);
