import { onTestFinished } from 'vitest';
import { setUpGitea } from '../../scripts/gitea.ts';
import { freePort } from './port.ts';
import { scratchFolder } from './project.ts';

/** A real Gitea on loopback with these users. Gives its address, and each user's token and API. */
export async function startGitea(names) {
  const { origin, addUser, start } = setUpGitea(scratchFolder(), await freePort());
  const users = names.map((name) => [name, addUser(name)]);
  onTestFinished(await start());
  return { origin, ...Object.fromEntries(users) };
}
