import fs from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { PATHS, runFolder } from '../config/paths.ts';
import { KelixError } from '../util/errors.ts';
import { endsMidLine, keepOutOfGit, namesIn, parseJson, readIfThere, writeFile } from '../util/files.ts';
import { timeStamp } from '../util/time.ts';
import { type EventOf, eventSchema, FORMAT, type RunEvent, type Stored } from './events.ts';
import { fold } from './fold.ts';
import { initialState, type RunState } from './state.ts';

export interface RunRecord {
  folder: string;
  state: RunState;
  events: Stored[];
  /** The last of those, which were worked out from git. The next command that writes saves them. */
  unsaved: Stored[];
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
  return recordOf(folder, events);
}

export function recordOf(folder: string, events: Stored[]): RunRecord | undefined {
  if (events[0]?.type !== 'run_started') return undefined;
  const state = initialState(events[0]);
  for (const event of events) fold(state, event);
  return { folder, state, events, unsaved: [] };
}

export function addUnsaved({ state, events, unsaved }: RunRecord, event: RunEvent | undefined): void {
  if (!event) return;
  // With today's time it would lengthen a night whose runner died.
  const stored = { ...stamp(event), at: events.at(-1)?.at ?? Date.now() };
  fold(state, stored);
  for (const list of [events, unsaved]) list.push(stored);
}

/** Newest first, and read only as far as the caller goes. */
export function* allRuns(root: string): Generator<RunRecord> {
  for (const id of runIds(root).reverse()) {
    const run = readRun(root, id);
    if (run) yield run;
  }
}

/** Those of `kelix auto`, oldest first. No other command takes them up. */
export const autoRuns = (root: string): RunRecord[] =>
  namesIn(join(root, PATHS.runs)).flatMap((name) => (AUTO_RUN.test(name) && readRun(root, name)) || []);

export const AUTO_RUN = /^auto-\d/;

export const newestRun = (root: string): RunRecord | undefined => allRuns(root).next().value ?? undefined;

export const runIds = (root: string): string[] =>
  namesIn(join(root, PATHS.runs)).filter((name) => /^\d{8}-\d{6}-\d{3}$/.test(name));

export const timeOfRun = (id: string): number =>
  Date.parse(id.replace(/(....)(..)(..)-(..)(..)(..)-(...)/, '$1-$2-$3T$4:$5:$6.$7Z'));

/** The time in UTC, or just after the newest id if the clock has gone back. */
export function newRunId(root: string, newest = runIds(root).at(-1) ?? ''): string {
  const time = Math.max(Date.now(), (timeOfRun(newest) || 0) + 1);
  return timeStamp(time);
}

/** Makes a folder under .kelix/runs, which ignores itself even in a repository without Kelix's ignore rules. */
export function makeRunFolder(root: string, name: string): string {
  keepOutOfGit(join(root, PATHS.runs), ['*']);
  fs.mkdirSync(runFolder(root, name), { recursive: true });
  return runFolder(root, name);
}

export type Listener = (event: Stored) => void;

/** It begins whole, so that a kill cannot part a run from what it inherits. */
export function startJournal(
  root: string,
  started: Omit<EventOf<'run_started'>, 'v' | 'at'>,
  inherited: (folder: string) => RunEvent[],
  listener?: Listener,
): Journal {
  const folder = makeRunFolder(root, started.id);
  const run: RunRecord = { folder, state: initialState(started), events: [], unsaved: [] };
  for (const event of [started, ...inherited(folder)]) addUnsaved(run, event);
  return openJournal(run, listener);
}

/** An event as it is stored: with its time, and with its prose scrubbed. */
export const stamp = (event: RunEvent): Stored => ({ v: FORMAT, at: Date.now(), ...z.encode(eventSchema, event) });

export function openJournal({ folder, state, events, unsaved }: RunRecord, listener?: Listener): Journal {
  const file = journalFile(folder);
  let torn = endsMidLine(file);
  const written = [readIfThere(file) ?? ''];
  const listeners = listener ? [listener] : [];
  const append = (added: Stored[]) => {
    const text = `${torn ? '\n' : ''}${added.map((event) => `${JSON.stringify(event)}\n`).join('')}`;
    // A `git clean -fdx` in the middle of a night takes the file away.
    if (!fs.existsSync(file)) {
      keepOutOfGit(dirname(folder), ['*']);
      writeFile(file, written.join(''));
    }
    torn = true;
    // What an iteration achieved, and a rewrite, must outlast a power cut. The rest can be worked out again.
    const flush = added.some(
      (one) => one.type.endsWith('_ended') || (one.type === 'moving' && one.result.type !== 'published'),
    );
    fs.appendFileSync(file, text, { flush });
    written.push(text);
    torn = false;
  };
  if (unsaved.length) append(unsaved.splice(0));
  return {
    folder,
    state,
    subscribe: (another) => void listeners.push(another),
    emit(event) {
      const stored = stamp(event);
      if (event.type !== 'activity' || !event.worker) {
        append([stored]);
        events.push(stored);
      }
      fold(state, stored);
      for (const tell of listeners) tell(stored);
    },
  };
}
