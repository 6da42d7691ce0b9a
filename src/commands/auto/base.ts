import { fetchInto } from '../../forge/remote.ts';
import { autoBaseRef } from '../../git/refs.ts';
import type { Pass } from './context.ts';

export async function fetchBase({ settings, forge, base }: Pick<Pass, 'settings' | 'forge' | 'base'>): Promise<void> {
  base.commit = await fetchInto(settings.checkout, forge.repository.remote, base.branch, autoBaseRef);
}
