import type { Finding, Task } from './task.ts';

const ACCEPTANCE =
  /\b(tests?|asserts?|exits?|exitcode|round[ -]trip)\b|src\/|\w\.(py|md|toml|json|sh|[cm]?[jt]sx?|go|rs)\b/i;
const VAGUE = /\b(improve|better|best practices|clean up)\b/i;

const outsideParentheses = (text: string) => text.replace(/\([^()]*\)/g, '');

/** Advice on how a task is written. */
export function wordingFindings(task: Task): Finding[] {
  const findings: Finding[] = [];
  const advise = (rule: string, message: string, fix: string) =>
    findings.push({ level: 'warning', rule, line: task.line + 1, task: task.id, message, fix });
  const { details = '', verify } = task.notes;
  if (task.title.length > 80)
    advise(
      'title_too_long',
      `the title has ${task.title.length} characters`,
      'keep it to 80, and move the rest to details',
    );
  if (!details.trim()) {
    advise(
      'missing_details',
      'it has no details',
      'add an indented "details:" line that says what to change and how to tell that it works',
    );
    return findings;
  }
  if (/ and then /i.test(outsideParentheses(details).replace(/"[^"]*"/g, ''))) {
    advise(
      'multiple_deliverables',
      'the details ask for one thing "and then" another',
      'split it into two tasks, and link them with deps',
    );
  }
  if (verify || ACCEPTANCE.test(details)) return findings;
  advise(
    'no_acceptance_signal',
    'nothing says how to tell that it is done',
    'name a test, a file or an exit code, or add a "verify:" command',
  );
  const vague = VAGUE.exec(outsideParentheses([task.title, ...Object.values(task.notes)].join('\n')));
  if (vague && !/\d/.test(details))
    advise('unfalsifiable_wording', `"${vague[0]}" cannot be checked`, 'state a result that can be measured');
  return findings;
}
