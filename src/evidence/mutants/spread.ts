import { ORDER } from './edit.ts';
import type { Place } from './places.ts';
import { type Node, scopeOf } from './syntax.ts';

/** One place of each file in turn, and within a file one of each function. Moved lines come after all others. */
export function spread<T extends Place>(files: T[][]): T[] {
  const places = takeTurns(files.map((file) => takeTurns(byFunction(file))));
  return places.toSorted((a, b) => Number(a.isMoved) - Number(b.isMoved));
}

function byFunction<T extends Place>(places: T[]): T[][] {
  const groups = new Map<Node, T[]>();
  for (const place of places.toSorted((a, b) => ORDER.indexOf(a.edit.kind) - ORDER.indexOf(b.edit.kind))) {
    const { node } = scopeOf(place.edit.node);
    groups.set(node, [...(groups.get(node) ?? []), place]);
  }
  return [...groups.values()];
}

function takeTurns<T>(groups: T[][]): T[] {
  return groups
    .flatMap((group) => group.map((item, turn) => ({ item, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ item }) => item);
}
