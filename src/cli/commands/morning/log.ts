import type { Command } from 'commander';
import { define } from '../../command.ts';

export function addLog(program: Command): void {
  const spec = {
    usage: 'log [task]',
    summary: "show a task's attempts, refusals and transcripts",
    details: 'Without a task it lists every iteration of the newest run.',
    examples: ['kelix log', 'kelix log T3'],
  };
  define<{ runId?: string; json?: boolean }>(program, spec, async (root, { runId, json }, [task]) => {
    const [{ logJson, logRows, readLog }, { print, printJson, say }] = await Promise.all([
      import('../../../report/terminal/log.ts'),
      import('../../terminal/output.ts'),
    ]);
    const entries = await readLog(root, task, runId);
    if (task && entries.length === 0)
      (await import('../../../backlog/file.ts')).requireTask(
        await (await import('../../../report/view.ts')).loadView(root),
        task,
      );
    if (json) return printJson(logJson(entries));
    if (entries.length === 0) return say('info', `No iteration${task ? ` on ${task}` : ''} has ended yet.`);
    print(logRows(entries, task !== undefined));
    if (!task) say('dim', '\n`kelix log <task>` has the output and the transcripts.');
  })
    .option('--run-id <id>', 'only this run')
    .option('--json', 'print JSON');
}
