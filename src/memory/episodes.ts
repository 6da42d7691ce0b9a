import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { PATHS } from '../config/paths.ts';
import type { EventOf, IterationEnded } from '../state/events.ts';
import { gist } from '../util/excerpt.ts';
import { endsMidLine, keepOutOfGit, parseJson, readIfThere, writeAtomic } from '../util/files.ts';
import { oneLine } from '../util/text.ts';
import { inSeconds } from '../util/time.ts';
import type { Item } from './search-index.ts';

/** One line of episodes.jsonl. The Python Kelix wrote the first six fields. */
interface Episode {
  ts: string;
  agent: string;
  iteration: number;
  rationale: string;
  verified: boolean | null;
  failure: string;
  run?: string;
  task?: string;
  title?: string;
  outcome?: string;
}

export interface EpisodeItem extends Item {
  task?: string;
  title?: string;
  run?: string;
  failed: boolean;
}

export const ignoreRuntimeMemory = (root: string): void =>
  keepOutOfGit(join(root, PATHS.memoryFolder), ['/*.json', '/*.jsonl', '/diagnosis-*.md']);

export const verifiedOf = ({ verified, outcome }: IterationEnded): boolean | null =>
  verified || (outcome === 'refused' ? false : null);

export function recordEpisode(root: string, run: string, ended: EventOf<'iteration_ended'>): void {
  const { task, outcome, reason, output, commit } = ended;
  if (outcome === 'unserved') return;
  const evidence = outcome === 'refused' && output ? ` (${oneLine(gist(output, 3), 240)})` : '';
  const episode: Episode = {
    ts: new Date(ended.at).toISOString(),
    agent: ended.worker,
    iteration: ended.iteration,
    rationale: ended.rationale ?? '',
    verified: verifiedOf(ended),
    failure: commit || outcome === 'split' || outcome === 'held' ? '' : oneLine(reason || outcome, 300) + evidence,
    run,
    task: task.id,
    title: task.title,
    outcome,
  };
  const file = join(root, PATHS.episodes);
  ignoreRuntimeMemory(root);
  const torn = endsMidLine(file);
  appendFileSync(
    file,
    `${torn ? '\n' : ''}${JSON.stringify({ v: 1, ...episode, progress: commit !== undefined, duration_s: inSeconds(ended.durationMs) })}\n`,
  );
}

/** Work that was taken off the branch must not go on as an example to follow. */
export function markDropped(root: string, run: string, iterations: number[], reason = ''): void {
  const file = join(root, PATHS.episodes);
  const lines = readIfThere(file)?.split('\n');
  const marked = lines?.map((line) => {
    const episode = line.includes(run) ? parseJson<Episode>(line) : undefined;
    if (episode?.run !== run || episode.outcome === 'dropped' || !iterations.includes(episode.iteration)) return line;
    const failure = `it was taken off the branch${reason && ` (${reason})`}`;
    return JSON.stringify({ ...episode, verified: null, outcome: 'dropped', failure });
  });
  if (marked) writeAtomic(file, marked.join('\n'));
}

const LABELS: Record<string, string> = { blocked: 'BLOCKED', dropped: 'DROPPED' };

/** Undefined for a line that is not an episode. */
export function readEpisode(line: string): EpisodeItem | undefined {
  const episode = parseJson<Partial<Episode>>(line.trim());
  if (!episode || !('ts' in episode || 'rationale' in episode)) return undefined;
  const [ts = '', rationale = '', failure = '', title = '', named = '', run] = (
    ['ts', 'rationale', 'failure', 'title', 'task', 'run'] as const
  ).map((key) => oneLine(String(episode[key] ?? ''), 550));
  const task = named || /^(\S+) [—-] /.exec(rationale)?.[1];
  const failed = failure !== '' || episode.verified === false;
  const outcome = failed
    ? `${LABELS[String(episode.outcome)] ?? 'FAILED'}: ${failure || 'verification failed'}`
    : episode.verified
      ? 'verified'
      : 'ok (unverified)';
  const what = [title && `${task}: ${title}`, rationale].filter(Boolean).join(' | ');
  const text = `- [${ts.slice(0, 16)}] ${what} -> ${outcome}`;
  return { text, words: `${what} ${failure}`, source: `${PATHS.episodes}@${ts}`, task, title, run, failed };
}
