import fs from 'node:fs';
import { join } from 'node:path';
import { PATHS, runFolder } from '../config/paths.ts';
import { KelixError } from '../util/errors.ts';
import { endsMidLine, keepOutOfGit, namesIn, parseJson, readIfThere } from '../util/files.ts';
import { timeStamp } from '../util/time.ts';
import type { EventOf, RunEvent, Stored } from './events.ts';
import { fold, initialState, type RunState } from './state.ts';

export interface RunRecord {
  folder: string;
  state: RunState;
  events: Stored[];
}

export interface Journal {
  folder: string;
  state: RunState;
  emit(event: RunEvent): void;
  subscribe(listener: (event: Stored) => void): void;
}

export const journalFile = (folder: string): string => join(folder, 'journal.jsonl');

/** A line that a crash tore in half is skipped. */
export function parseEvents(text: string): Stored[] {
  const events = text.split('\n').flatMap((line) => parseJson<Stored>(line) ?? []);
  if (events.some(({ v }) => v > 1))
    throw new KelixError('this run was recorded by a newer Kelix. Upgrade Kelix to open it.');
  return events;
}

export function readRun(root: string, id: string): RunRecord | undefined {
  const folder = runFolder(root, id);
  const events = parseEvents(readIfThere(journalFile(folder)) ?? '');
  if (events[0]?.type !== 'run_started') return undefined;
  const state = initialState(events[0]);
  for (const event of events) fold(state, event);
  return { folder, state, events };
}

/** Newest first, and read only as far as the caller goes. */
export function* allRuns(root: string): Generator<RunRecord> {
  for (const id of runIds(root).reverse()) {
    const run = readRun(root, id);
    if (run) yield run;
  }
}

export const newestRun = (root: string): RunRecord | undefined => allRuns(root).next().value ?? undefined;

export function requireRun(root: string, id: string | undefined): RunRecord {
  const run = id ? runIds(root).includes(id) && readRun(root, id) : newestRun(root);
  if (run) return run;
  throw new KelixError(
    id
      ? `there is no run ${id} in ${PATHS.runs}. \`kelix status\` names the newest.`
      : 'there is no run yet. Start one with `kelix run`.',
    id ? 2 : 1,
  );
}

const runIds = (root: string): string[] =>
  namesIn(join(root, PATHS.runs)).filter((name) => /^\d{8}-\d{6}-\d{3}$/.test(name));

/** The time in UTC, or just after the newest id if the clock has gone back. */
export function newRunId(root: string): string {
  const newest = runIds(root)
    .at(-1)
    ?.replace(/(....)(..)(..)-(..)(..)(..)-(...)/, '$1-$2-$3T$4:$5:$6.$7Z');
  const time = Math.max(Date.now(), (Date.parse(newest ?? '') || 0) + 1);
  return timeStamp(time);
}

/** Makes a folder under .kelix/runs, which ignores itself even in a repository without Kelix's ignore rules. */
export function makeRecordFolder(root: string, name: string): string {
  keepOutOfGit(join(root, PATHS.runs), ['*']);
  fs.mkdirSync(runFolder(root, name), { recursive: true });
  return runFolder(root, name);
}

export interface Recording {
  /** Applied to every string of every event. */
  clean: (text: string) => string;
  listener?: (event: Stored) => void;
}

export function startJournal(
  root: string,
  started: Omit<EventOf<'run_started'>, 'v' | 'at'>,
  recording: Recording,
): Journal {
  const journal = openJournal({ folder: makeRecordFolder(root, started.id), state: initialState(started) }, recording);
  journal.emit(started);
  return journal;
}

export function openJournal(
  { folder, state }: Pick<RunRecord, 'folder' | 'state'>,
  { clean, listener }: Recording,
): Journal {
  const file = journalFile(folder);
  let torn = endsMidLine(file);
  const listeners = listener ? [listener] : [];
  return {
    folder,
    state,
    subscribe: (another) => void listeners.push(another),
    emit(event) {
      const line = JSON.stringify({ v: 1, at: Date.now(), ...event }, (_, value) =>
        typeof value === 'string' ? clean(value) : value,
      );
      if (event.type !== 'activity') {
        const start = torn ? '\n' : '';
        torn = true;
        // What an iteration achieved must outlast a power cut; the rest can be worked out again.
        fs.appendFileSync(file, `${start}${line}\n`, { flush: event.type.endsWith('_ended') });
        torn = false;
      }
      const stored = JSON.parse(line) as Stored;
      fold(state, stored);
      for (const tell of listeners) tell(stored);
    },
  };
}
