import { readBacklog } from '../../backlog/file.ts';
import { lintBacklog } from '../../backlog/lint.ts';
import { crossFindings, readRoadmap } from '../../backlog/roadmap.ts';
import type { Finding } from '../../backlog/task.ts';
import { loadConfig } from '../../config/load.ts';
import { PATHS } from '../../config/paths.ts';

export type FileFinding = Finding & { file: string };

export function lintProject(root: string): { findings: FileFinding[]; tasks: number } {
  const file = loadConfig(root).loop.plan_file;
  const backlog = readBacklog(root, file);
  if (!backlog)
    return {
      tasks: 0,
      findings: [
        {
          file,
          level: 'error',
          rule: 'backlog_missing',
          line: 1,
          message: 'the file does not exist',
          fix: 'run `kelix init`',
        },
      ],
    };
  const roadmap = readRoadmap(root);
  const cross = crossFindings(roadmap, backlog);
  const inFile = (name: string, findings: Finding[]) => findings.map((finding) => ({ ...finding, file: name }));
  return {
    tasks: backlog.tasks.length,
    findings: [
      ...inFile(file, [...lintBacklog(backlog), ...cross.backlog]),
      ...inFile(PATHS.roadmap, [...roadmap.findings, ...cross.roadmap]),
    ],
  };
}
