import { plainKey } from './fields.ts';

/** Jira names its columns in its user's language: here German, French, Spanish and Portuguese. */
const TRANSLATIONS = {
  summary: 'Zusammenfassung, Titel, Résumé, Titre, Resumen, Título, Resumo',
  'issue key': 'Vorgangsschlüssel, Clé de ticket, Clave de incidencia, Chave da item',
  'issue id': 'Vorgangs-ID, ID de ticket, ID de la incidencia, ID da item',
  'issue type': 'Vorgangstyp, Type de ticket, Tipo de Incidencia, Tipo de item',
  status: 'État, Statut, Estado',
  'status category': "Statuskategorie, Catégorie d'état, Categoría de estado, Categoria do status",
  resolution: 'Lösung, Résolution, Resolución, Resolução',
  priority: 'Priorität, Priorité, Prioridad, Prioridade',
  description: 'Beschreibung, Descripción, Descrição',
  labels: 'Stichwörter, Étiquettes, Etiquetas',
  parent: 'Übergeordnet, Principal',
  'parent key': 'Clé parent, Clave principal',
};

const ENGLISH = new Map(
  Object.entries(TRANSLATIONS).flatMap(([english, others]) =>
    others.split(', ').map((other) => [plainKey(other), english] as const),
  ),
);

/** The English name of a column, without the "Custom field (…)" around it. */
export function columnOf(heading: string): string {
  const [, around = '', name = heading] = /^([^(]*)\(([^(]+)\) ?$/.exec(heading) ?? [];
  if (/^blocks$/i.test(name) && /inward|eingehend|entrant|interna/i.test(around)) return 'blocked by';
  if (/^blocks$/i.test(name)) return /outward|ausgehend|sortant|saliente|externa/i.test(around) ? 'blocks' : heading;
  if (
    /custom|benutzerdefiniert|personn?ali/i.test(around) &&
    /^(rank|flagged|epic link|acceptance criteria)$/i.test(name)
  )
    return name;
  return ENGLISH.get(plainKey(heading)) ?? heading;
}
