import { isCiConfig } from '../../evidence/rules/test-files.ts';
import type { CiCheck } from '../../forge/forge.ts';
import { flagInjections } from '../../policy/untrusted.ts';
import { KelixError } from '../../util/errors.ts';
import { clip, oneLine, plain, tail } from '../../util/text.ts';
import type { Pass } from './context.ts';

/** Which of a head's red checks are its own, and whether some are red only since it lacks the base's mending. */
export async function blame({ forge, base, settings }: Pass, head: string, checks: CiCheck[]) {
  const red = checks.filter(({ state }) => state === 'red');
  if (red.length === 0) return { own: [], isMendedOnBase: false };
  const namesOn = async (commit: string, states: CiCheck['state'][]) =>
    (await forge.checks(commit)).flatMap(({ name, state }) => (states.includes(state) ? eventless(name) : []));
  const start = (await settings.checkout.mergeBase(head, base.commit)) ?? base.commit;
  // One that is pending there may turn out red.
  const onBase = await namesOn(base.commit, ['red', 'pending']);
  const onStart = start === base.commit ? [] : await namesOn(start, ['red']);
  const rest = red.filter(({ name }) => !onBase.includes(eventless(name)));
  const own = rest.filter(({ name }) => !onStart.includes(eventless(name)));
  return { own, isMendedOnBase: own.length < rest.length };
}

/** Gitea names a job after what started it. */
const eventless = (name: string) => name.replace(/ \((push|pull_request\w*)\)$/, '');

const MOST_CHECKS = 3;

/** For an agent. Whoever can change the code decides what CI prints. */
export async function describeRed(checks: CiCheck[]): Promise<string> {
  const parts: string[] = [];
  for (const { name, description, log } of checks.slice(0, MOST_CHECKS)) {
    // Logs expire, and a token may not read them.
    const text = await log?.().catch((error) => (error instanceof KelixError ? '' : Promise.reject(error)));
    const said = description && ` It says: ${clip(plain(description), 600)}`;
    parts.push(
      `The check "${oneLine(name, 100)}" fails in the project's CI.${said}${text ? `\nIts log ends:\n${endOf(text)}` : ''}`,
    );
  }
  const again = 'CI runs again on your work, so it is no caveat that you cannot run it here.';
  return parts.length ? `${flagInjections(parts.join('\n\n'))}\n\n${again}` : '';
}

/** What follows a job's last error is its clean-up. */
function endOf(log: string): string {
  const error = log.lastIndexOf('##[error]');
  const upTo = error < 0 ? log : log.slice(0, error) + log.slice(error).split('\n', 1)[0];
  return tail(plain(upTo.slice(-20_000)).replace(/^\d{4}-\d\d-\d\dT[\d:.]+Z /gm, ''), 2500);
}

/** Whether CI can be expected to answer for a commit that has no result yet. */
export async function hasCi({ forge, base, settings: { checkout } }: Pass): Promise<boolean> {
  // Workflows are judged by their files, since Kelix's own runs on the base too.
  if ((await forge.checks(base.commit)).some(({ isWorkflow }) => !isWorkflow)) return true;
  const files = (await checkout.namesIn(base.commit)).filter(isCiConfig);
  for (const path of files) {
    // One that only a schedule, a tag or a named branch starts never answers for a pull request.
    const text = path.includes('/workflows/') ? await checkout.read(base.commit, checkout.fromRoot(path)) : 'push';
    const [triggers = ''] = text?.split(/^jobs:/m) ?? [];
    if (/\bpull_request/.test(triggers) || /\bpush\b(?!:\s+(tags|branches):)/.test(triggers)) return true;
  }
  return false;
}
