import { readUntrusted } from '../base/files.ts';
import { PATHS } from '../config/paths.ts';
import type { Config } from '../config/schema.ts';
import type { Slot } from './template.ts';

export function gatherContext(worktree: string, { memory }: Config): Record<string, Slot> {
  const none = { text: '', cap: 0 };
  return {
    STATE: { text: readUntrusted(worktree, PATHS.state) ?? '', cap: memory.state_max_chars },
    PROJECT_MEMORY: {
      text: (memory.enabled && readUntrusted(worktree, PATHS.memory)) || '',
      cap: memory.project_max_chars,
    },
    PHASE_CONTEXT: none,
    MEMORY_DIGEST: none,
    SKILLS: none,
    MAILBOX: none,
  };
}
