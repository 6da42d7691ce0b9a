import type { NewTask } from '../../backlog/task.ts';
import { loadTemplate } from '../../prompt/files.ts';

export interface Role {
  name?: string;
  prompt: string;
}

const SPECIALTIES = new Map([
  ['verifier', /\b(tests?|testing|verif\w+|review\w*|coverage|audit)\b/i],
  ['fixer', /\b(fix\w*|bugs?|broken|flaky|crash\w*|regression|repair)\b/i],
  ['scribe', /\b(docs?|document\w*|readme|changelog|guide|manual)\b/i],
]);

export function roleNamed(root: string, typed: string, own: string | undefined): Role {
  const name = typed.toLowerCase();
  const builtIn = name === 'builder' || SPECIALTIES.has(name) ? loadTemplate(root, `roles/${name}`) : '';
  return { name, prompt: `role: ${name}\n${own || builtIn}\n${loadTemplate(root, 'roles/fleet')}` };
}

/** Whether a task is this role's kind of work. A builder's is what no other role's is. */
export function suits(role: string, { title, phase = '' }: NewTask): boolean {
  const text = `${title} ${phase}`;
  if (role === 'builder') return ![...SPECIALTIES.values()].some((words) => words.test(text));
  return SPECIALTIES.get(role)?.test(text) ?? text.toLowerCase().includes(role.toLowerCase());
}
