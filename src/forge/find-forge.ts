import { execa } from 'execa';
import type { Config } from '../config/schema.ts';
import { findExecutable } from '../util/files.ts';
import type { Forge } from './forge.ts';
import { gitea, isGitea } from './gitea.ts';
import { gitHub } from './github.ts';
import type { Remote } from './remote.ts';

/** The forge behind a remote, or else why Kelix cannot talk to one. */
export async function findForge(root: string, { git }: Config, { name, web }: Remote): Promise<Forge | string> {
  const unknown = `${name} is not on GitHub, Gitea or Forgejo, as far as Kelix can tell`;
  if (!web) return unknown;
  const { host } = new URL(web.origin);
  const hasGh = findExecutable('gh') !== undefined;
  if (/^(ssh\.|www\.)?github\.com$/.test(host))
    return hasGh
      ? gitHub(root, 'github.com', web.path)
      : "gh was not found. Install GitHub's CLI, and log in with `gh auth login`";
  const origin = git.forge_url?.replace(/\/$/, '') ?? web.origin;
  if (await isGitea(origin)) {
    const token = process.env.GITEA_TOKEN || process.env.FORGEJO_TOKEN;
    return token
      ? gitea(origin, web.path, token)
      : `set GITEA_TOKEN or FORGEJO_TOKEN to a token of yours for ${origin}`;
  }
  const status =
    hasGh && (await execa('gh', ['auth', 'status', '--hostname', host], { reject: false, timeout: 30_000 }));
  return status && !status.failed ? gitHub(root, host, web.path) : unknown;
}
