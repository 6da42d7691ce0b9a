import { openForge } from '../../../forge/find-forge.ts';
import { NoForge } from '../../../forge/gh.ts';
import { remoteOf } from '../../../forge/remote.ts';
import { porcelain } from '../../../git/porcelain.ts';
import type { Project } from '../../../project/project.ts';
import { labelledOnLinear } from '../../../sources/linear.ts';
import { KelixError } from '../../../util/errors.ts';
import { count } from '../../../util/text.ts';
import { ok, type Result, warn } from './result.ts';

/** Only `pr`, `sync` and `auto` need the forge, so nothing here is a failure. It changes nothing there. */
export async function examineForge(project: Project): Promise<Result> {
  try {
    return await tryToken(project);
  } catch (error) {
    if (!(error instanceof KelixError)) throw error;
    return warn(error instanceof NoForge ? `no pull request can be opened: ${error.message}` : error.message);
  }
}

async function tryToken(project: Project): Promise<Result> {
  const { root, checkout, config } = project;
  const remote = remoteOf(checkout, (await checkout.branch()) ?? '', undefined);
  const forge = await openForge(project, remote, AbortSignal.timeout(30_000));
  const [user, { path }, { label, team }] = [await forge.user(), forge.repository, config.auto];
  if (forge.mayPush === false) return warn(`${user} may not push to ${remote.name}. Give that account write access.`);
  await forge.tryWriting();
  await porcelain(
    root,
    ['push', '--dry-run', '--no-verify', remote.name, `HEAD:refs/heads/${config.git.branch_prefix}doctor`],
    30_000,
  );
  const issues = team ? await labelledOnLinear({ team, label }) : await forge.issues.withLabel(label);
  const text = `${user} may push and open pull requests on ${path}, and sees ${count(issues.length, 'issue')} with the label "${label}"`;
  return (await forge.mayWrite('ghost')) === undefined
    ? warn(`${text}. Only an admin's token may see who has write access there, so no label or comment will count.`)
    : ok(text);
}
