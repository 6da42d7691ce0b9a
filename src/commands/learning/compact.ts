import { PATHS } from '../../config/paths.ts';
import { filesIn } from '../../memory/files.ts';
import { notesIn } from '../../memory/notes.ts';
import { loadTemplate } from '../../prompt/files.ts';
import { KelixError } from '../../util/errors.ts';
import type { ScratchRequest } from '../scratch-copy.ts';
import { withScratchCopy } from '../scratch-copy.ts';
import type { Suggestion } from './suggestion.ts';
import { offer, takeChanges } from './suggestion.ts';

/** Has an agent merge duplicate and outdated notes, as a change for the owner to review. */
export async function compactMemory(request: ScratchRequest): Promise<Suggestion & { before: number; after: number }> {
  const notesAt = (folder: string) => notesIn(filesIn(folder).read(PATHS.memory) ?? '', PATHS.memory).length;
  const before = notesAt(request.root);
  if (before === 0)
    throw new KelixError(`${PATHS.memory} has no notes to compact. A run's notes get there with \`kelix merge\`.`, 1);
  return withScratchCopy(request, 'compact', async (copy) => {
    const { tree } = await copy.ask(loadTemplate(request.root, 'compact'));
    const changes = await takeChanges(copy, tree, (path) => path === PATHS.memory);
    const after = notesAt(copy.path);
    if (after === 0) throw new KelixError("the agent's change is dropped: it leaves no note at all.", 1);
    return { ...(await offer(copy, 'compact', changes, 'kelix: compact the project memory')), before, after };
  });
}
