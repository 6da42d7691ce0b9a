import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../config/schema.ts';
import { CLUSTER_VARIABLE, holdsWithheld, isCredential } from '../secrets/secrets.ts';
import { readIfThere } from '../util/files.ts';
import { matcher } from '../util/glob.ts';
import type { Access } from './confinement.ts';

const GIT_LOCATION =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|NAMESPACE|PREFIX|\w+_PATHSPECS)$/;

/** Started from a git hook or alias, Kelix inherits variables that would point every git command at the owner's repository. */
export const withoutGitLocation = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(
    Object.entries(env).filter(([name]) => !GIT_LOCATION.test(name) && name !== 'OLDPWD' && name !== 'INIT_CWD'),
  );

const CHANNEL =
  /^(SSH_AUTH_SOCK|SSH_AGENT_PID|(GIT|SSH|SUDO)_ASKPASS|GPG_AGENT_INFO|TMUX|DBUS_SESSION_BUS_ADDRESS|VSCODE_\w*IPC\w*)$/;
const REGISTRY =
  /^(NPM|NODE_AUTH|YARN|PNPM|BUN|PIP|UV|POETRY|CARGO_REGISTR(Y|IES)|BUNDLE|COMPOSER|ARTIFACTORY|CODEARTIFACT)_|^GOPROXY$/i;

/** The variables that a process started for the agent does not inherit. */
export function withheldVariables(
  { security }: Config,
  { keys = [], registries }: Partial<Access>,
  cwd: string,
): string[] {
  const isPassed = matcher([...security.pass_env, ...keys]);
  // A registry's token may have any name, which its settings then give as ${NAME}.
  const settings = registries
    ? [homedir(), cwd]
        .flatMap((folder) => ['.npmrc', '.yarnrc.yml'].map((name) => readIfThere(join(folder, name))))
        .join()
    : '';
  const isForRegistry = (name: string) => registries && (REGISTRY.test(name) || settings.includes(`\${${name}`));
  const guarded = Object.keys(process.env).filter(
    (name) => CHANNEL.test(name) || isCredential(name, process.env[name]),
  );
  const always = Object.keys(process.env).filter(
    (name) => name === CLUSTER_VARIABLE || holdsWithheld(process.env[name]),
  );
  return [...new Set([...guarded.filter((name) => !(isPassed(name) || isForRegistry(name))), ...always])];
}

/** The committer of whatever an agent commits, wherever it does. The runner takes only files, so it marks nothing that lands. */
export const AGENT_EMAIL = 'agent@kelix.invalid';
