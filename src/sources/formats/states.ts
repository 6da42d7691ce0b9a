import type { State } from '../incoming.ts';
import { type Fields, plainKey } from './fields.ts';

export const CANCELLED: State = { status: 'done', skip: 'cancelled' };

const words = (...lists: string[]) => new RegExp(`^(${lists.join(' ').replaceAll(' ', '|')})$`);

/** Matched without spaces and accents. After the English come Jira's German, French, Spanish and Portuguese. */
const STATES: [RegExp, State][] = [
  [
    words(
      'pass(ed|es|ing)? erledigt fertig geschlossen abgeschlossen terminee? fini fermee? resolue?',
      'finalizad[ao] hech[ao] listo cerrad[ao] resuelt[ao] (itens)?concluidos? resolvido',
    ),
    { status: 'done' },
  ],
  [
    words('(readyfor|in|code)?review inprufung enrevue enrevision emrevisao'),
    { status: 'done', skip: 'waiting for review' },
  ],
  [words('(cancel|wont|duplicate|rejected|declined|obsolete|tombstone).* abgebrochen abgelehnt annulee?'), CANCELLED],
  [words('archived.*'), { status: 'done', skip: 'archived' }],
  [
    words(
      'todo open new pending ready(fordev.*)? approved backlog selected.* reopened inprogress doing',
      'notstarted unstarted started planned active incomplete notdone fail(ed|ing)',
      'offen zuerledigen inarbeit inbearbeitung afaire ouverte? encours',
      '(tareas)?porhacer abiert[ao] pendiente encurso (tarefas|itens)pendentes afazer emandamento',
    ),
    { status: 'ready' },
  ],
];

/** Any other state, such as deferred, blocked or draft, is for the owner to decide. */
export function stateOf(word = ''): State {
  if (!word.trim()) return { status: 'ready' };
  const text = word.replace(/^[^\p{L}]+/u, '');
  if (
    /^(done|completed?|closed|resolved|fixed|finished|released|shipped|merged)\b/i.test(text) ||
    /^\s*[✅✓✔]\s*$/.test(word)
  )
    return { status: 'done' };
  return STATES.find(([pattern]) => pattern.test(plainKey(text)))?.[1] ?? { status: 'proposed' };
}

const NO = words('false no none 0 unresolved nichterledigt ungelost nonresolue? sinresolver naoresolvido');
const HOLDS = ['blocked', 'is blocked', 'on hold', 'deferred', 'postponed', 'skip', 'skipped', 'flagged'];

/** A team names its own states, so the other fields say what they mean. */
export function stateIn(fields: Fields): State {
  const state = stateOf(fields('status', 'state')[0]);
  const has = (...keys: string[]) => fields(...keys).some(isSet);
  if (state.status === 'done') return state;
  if (has('canceled', 'cancelled')) return CANCELLED;
  const isYes = (value: string) => /^(true|yes|x|1)$|^\d{4}-\d\d/i.test(value) || isDone(value);
  if (fields('passes', 'complete', 'completed', 'done', 'status category').some(isYes)) return { status: 'done' };
  if (has('archived')) return stateOf('archived');
  const labels = fields('labels', 'tags').flatMap((value) => value.split(','));
  const isHeld =
    has(...HOLDS) ||
    // Words, and not the name of another task.
    fields('blocked by', 'blocked reason', 'blocker').some((value) => value.includes(' ') && !/\d/.test(value)) ||
    labels.some((label) => HOLDS.map(plainKey).includes(plainKey(label))) ||
    fields('defer until').some((date) => Date.parse(date) > Date.now());
  return isHeld ? { status: 'proposed' } : state;
}

export const isSet = (value: string): boolean => !NO.test(plainKey(value));

export const isDone = (word: string): boolean => stateOf(word).status === 'done';
