import type { Incoming, State } from '../incoming.ts';
import type { Box } from './outline.ts';
import { CANCELLED } from './states.ts';

export interface Member extends Pick<Incoming, 'title' | 'status' | 'skip'> {
  /** It has no work of its own, besides that of its parts. */
  isGroup?: boolean;
}

/** A numbered box, in its place in an outline. */
export interface Outlined extends Incoming, Member {
  name: string;
  box: Box;
  /** The nearest first. */
  parents: Outlined[];
  steps: Box[];
}

const HEADING: State = { status: 'done', skip: 'only a heading for other tasks' };
const TEST = /^(\S+ ){0,4}tests?( (for|of|that|to|cases)\b|:|$)|^((unit|integration|property|e2e) )?test(s|ing)?\b/i;

/** Tests alone do not build what their parent names. */
export const areItsTests = (parent: Member, parts: Member[]): boolean =>
  parts.every(({ title }) => TEST.test(title)) &&
  !/\btest(s|ing)?\b/i.test(parent.title.split(/ (?:with|and) /)[0] ?? '');

/** Changes the states of parents and their parts to agree. `parentsOf` gives the nearest first. */
export function settle<T extends Member>(members: T[], parentsOf: (member: T) => T[]): void {
  const isPutOff = ({ status, skip }: T) => status === 'proposed' || skip === CANCELLED.skip;
  for (const member of members)
    if (member.status === 'ready' && parentsOf(member).some(isPutOff)) member.status = 'proposed';
  const partsOf = partsByParent(members, parentsOf);
  for (const [parent, parts] of [...partsOf].sort(([a], [b]) => parentsOf(b).length - parentsOf(a).length)) {
    if (parent.status === 'done') continue;
    const isFinished = parts.every(({ status, skip }) => status === 'done' && skip !== HEADING.skip);
    if (parent.isGroup && !areItsTests(parent, parts))
      Object.assign(parent, isFinished ? { status: 'done', skip: 'its parts are finished' } : HEADING);
    else if (isFinished) parent.status = 'proposed';
  }
}

export function partsByParent<T>(members: T[], parentsOf: (member: T) => T[]): Map<T, T[]> {
  const parts = new Map<T, T[]>();
  for (const member of members) {
    const [parent] = parentsOf(member);
    if (parent) parts.get(parent)?.push(member) ?? parts.set(parent, [member]);
  }
  return parts;
}

/** Whether work is left in an open task whose steps are all ticked, only its owner knows. */
export const withSteps = (state: State, steps: { done: boolean }[]): State =>
  state.status === 'ready' && steps.length > 0 && steps.every(({ done }) => done) ? { status: 'proposed' } : state;

/** A list below a title is work. Which requirements it meets is not. */
export const listsWork = (lines: string[]): boolean =>
  lines.some((line) => /^\s*([-*+]|\d+[.)])\s+(?![_*]*(Requirements?|Validates|Status|Depends on)[_*]*:)/i.test(line));
