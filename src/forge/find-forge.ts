import type { Project } from '../project/project.ts';
import { KelixError } from '../util/errors.ts';
import { type Api, unless } from './api.ts';
import type { Forge } from './forge.ts';
import { ghApi, NoForge, tokenOfGh } from './gh.ts';
import { gitea, giteaApi, isGitea } from './gitea.ts';
import { gitHub } from './github.ts';
import { type Dialect, forgeOf } from './pulls.ts';
import { type Remote, remoteNames, type Web, webOf } from './remote.ts';
import { type Described, repositoryShape } from './shapes.ts';

/** The forge behind a remote, or else why Kelix cannot talk to one. */
export const findForge = (project: Project, remote: Remote): Promise<Forge | string> =>
  openForge(project, remote).catch((error) =>
    error instanceof NoForge ? error.message.replace(/\.$/, '') : Promise.reject(error),
  );

/** The forge is asked for the repository's name, since that may have changed. */
export async function openForge(project: Project, remote: Remote, signal?: AbortSignal): Promise<Forge> {
  const web = await webOf(project.checkout, remote);
  if (!web) throw new NoForge(unknown(remote));
  const { api, dialectFor } = await connect(project, remote, web, signal);
  const describe = (path: string) => api.get(repositoryShape, `repos/${path}`);
  const head = await describe(web.path).catch(unless(404));
  if (!head) throw new KelixError(`${web.origin} has no repository ${web.path} that your token may see.`, 1);
  const upstream = await remoteOfParent(project, head);
  const base = upstream ? await describe(head.parent?.full_name ?? '') : head;
  return forgeOf(api, { base, head }, upstream ?? remote, dialectFor(base.full_name));
}

const unknown = ({ name }: Remote) => `${name} is not on GitHub, Gitea or Forgejo, as far as Kelix can tell.`;

async function connect(
  { root, config }: Project,
  remote: Remote,
  web: Web,
  signal: AbortSignal | undefined,
): Promise<{ api: Api; dialectFor(path: string): Dialect }> {
  const onGitHub = (host: string) => {
    const api = ghApi(root, host, signal);
    return { api, dialectFor: (path: string) => gitHub(api, path, () => tokenOfGh(root, host)) };
  };
  const { host } = new URL(web.origin);
  if (/^(ssh\.|www\.)?github\.com$/.test(host)) return onGitHub('github.com');
  const origin = config.git.forge_url?.replace(/\/$/, '') ?? web.origin;
  const found = await isGitea(origin, signal).catch((error: KelixError) => error);
  if (found === true) {
    const token = (process.env.GITEA_TOKEN || process.env.FORGEJO_TOKEN)?.trim();
    if (!token) throw new NoForge(`set GITEA_TOKEN or FORGEJO_TOKEN to a token of yours for ${origin}.`);
    const api = giteaApi(origin, token, signal);
    return { api, dialectFor: (path) => gitea(api, path, token) };
  }
  if (await isLoggedIn(root, host)) return onGitHub(host);
  throw new NoForge(found ? found.message : unknown(remote), 1);
}

/** gh has a token of the environment for any host, and would send it there. So that counts only for GH_HOST. */
async function isLoggedIn(root: string, host: string): Promise<boolean> {
  const none = { GH_TOKEN: '', GITHUB_TOKEN: '', GH_ENTERPRISE_TOKEN: '', GITHUB_ENTERPRISE_TOKEN: '' };
  return (await tokenOfGh(root, host, process.env.GH_HOST === host ? {} : none)) !== '';
}

/** A fork's pull requests go to the repository that it was made from, if the owner has that as a remote too. */
async function remoteOfParent({ checkout }: Project, { parent }: Described): Promise<Remote | undefined> {
  for (const name of parent ? remoteNames(checkout) : []) {
    const web = await webOf(checkout, { name }, 'fetch');
    if (web?.path.toLowerCase() === parent?.full_name.toLowerCase()) return { name };
  }
  return undefined;
}
