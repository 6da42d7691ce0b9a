import fs from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { PATHS, runFolder } from '../config/paths.ts';
import { KelixError } from '../util/errors.ts';
import { endsMidLine, keepOutOfGit, namesIn, parseJson, readIfThere, writeFile } from '../util/files.ts';
import { timeStamp } from '../util/time.ts';
import { type EventOf, eventSchema, FORMAT, type RunEvent, type Stored } from './events.ts';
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
  subscribe(listener: Listener): void;
}

export const journalFile = (folder: string): string => join(folder, 'journal.jsonl');

const stampSchema = z.object({ v: z.int().min(1), at: z.number() });

/** A line that a crash tore in half is skipped. */
export function parseEvents(text: string, file: string): Stored[] {
  return text.split('\n').flatMap((line, index) => {
    const value = parseJson<{ v?: number }>(line);
    if (!value) return [];
    if (Number(value.v) > FORMAT)
      throw new KelixError('this run was recorded by a newer Kelix. Upgrade Kelix to open it.');
    const [time, event] = [stampSchema.safeParse(value), eventSchema.safeParse(value)];
    if (time.success && event.success) return { ...time.data, ...event.data };
    const [issue] = (time.error ?? event.error)?.issues ?? [];
    throw new KelixError(
      `${file}:${index + 1}: this is not an event of a run (${issue?.path.join('.')}: ${issue?.message}). Mend or delete the line.`,
    );
  });
}

export function readRun(root: string, id: string): RunRecord | undefined {
  const folder = runFolder(root, id);
  const events = parseEvents(readIfThere(journalFile(folder)) ?? '', journalFile(folder));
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

export const runIds = (root: string): string[] =>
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
export function makeRunFolder(root: string, name: string): string {
  keepOutOfGit(join(root, PATHS.runs), ['*']);
  fs.mkdirSync(runFolder(root, name), { recursive: true });
  return runFolder(root, name);
}

export type Listener = (event: Stored) => void;

export function startJournal(
  root: string,
  started: Omit<EventOf<'run_started'>, 'v' | 'at'>,
  listener?: Listener,
): Journal {
  const journal = openJournal({ folder: makeRunFolder(root, started.id), state: initialState(started) }, listener);
  journal.emit(started);
  return journal;
}

/** An event as it is stored: with its time, and with its prose scrubbed. */
export const stamp = (event: RunEvent): Stored => ({ v: FORMAT, at: Date.now(), ...z.encode(eventSchema, event) });

export function openJournal({ folder, state }: Pick<RunRecord, 'folder' | 'state'>, listener?: Listener): Journal {
  const file = journalFile(folder);
  let torn = endsMidLine(file);
  const written = [readIfThere(file) ?? ''];
  const listeners = listener ? [listener] : [];
  return {
    folder,
    state,
    subscribe: (another) => void listeners.push(another),
    emit(event) {
      const stored = stamp(event);
      if (event.type !== 'activity') {
        const line = `${torn ? '\n' : ''}${JSON.stringify(stored)}\n`;
        // A `git clean -fdx` in the middle of a night takes the file away.
        if (!fs.existsSync(file)) {
          keepOutOfGit(dirname(folder), ['*']);
          writeFile(file, written.join(''));
        }
        torn = true;
        // What an iteration achieved must outlast a power cut; the rest can be worked out again.
        fs.appendFileSync(file, line, { flush: event.type.endsWith('_ended') });
        written.push(line);
        torn = false;
      }
      fold(state, stored);
      for (const tell of listeners) tell(stored);
    },
  };
}
