import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import { isWithin, movedPath } from '../util/files.ts';

/** The variables that move a file or a folder of the home folder. */
const MOVED_BY: Record<string, string[]> = {
  '.cache': ['XDG_CACHE_HOME'],
  '.config': ['XDG_CONFIG_HOME'],
  '.local/share': ['XDG_DATA_HOME'],
  '.local/state': ['XDG_STATE_HOME'],
  '.npm': ['npm_config_cache', 'NPM_CONFIG_CACHE'],
  '.npmrc': ['npm_config_userconfig', 'NPM_CONFIG_USERCONFIG'],
  '.config/pnpm': ['PNPM_CONFIG_HOME'],
  '.local/share/pnpm': ['PNPM_HOME'],
  'Library/pnpm': ['PNPM_HOME'],
  '.yarn/berry': ['YARN_GLOBAL_FOLDER'],
  '.bun': ['BUN_INSTALL'],
  '.bun/install/cache': ['BUN_INSTALL_CACHE_DIR'],
  '.local/share/uv/credentials': ['UV_CREDENTIALS_DIR'],
  '.config/pip': ['PIP_CONFIG_FILE'],
  '.config/pypoetry': ['POETRY_CONFIG_DIR'],
  '.cargo': ['CARGO_HOME'],
  go: ['GOPATH'],
  '.gradle': ['GRADLE_USER_HOME'],
  '.bundle': ['BUNDLE_USER_HOME'],
  '.bundle/config': ['BUNDLE_USER_CONFIG'],
  '.composer': ['COMPOSER_HOME'],
  '.cache/huggingface': ['HF_HOME'],
  '.netrc': ['NETRC'],
  '.gnupg': ['GNUPGHOME'],
  '.pgpass': ['PGPASSFILE'],
  '.aws/credentials': ['AWS_SHARED_CREDENTIALS_FILE'],
  '.azure': ['AZURE_CONFIG_DIR'],
  '.config/gcloud': ['CLOUDSDK_CONFIG'],
  '.config/gh': ['GH_CONFIG_DIR'],
  '.docker': ['DOCKER_CONFIG'],
  '.kube': ['KUBECONFIG'],
};

/** Where these paths of the home folder are: in their usual place, and wherever a variable has moved them. */
export const inHome = (paths: string[]): string[] =>
  paths.flatMap((path) => [
    join(homedir(), path),
    ...Object.entries(MOVED_BY)
      .filter(([folder]) => isWithin(folder, path))
      .flatMap(([folder, variables]) => placesIn(variables).map((place) => movedPath(path, folder, place))),
  ]);

/** The folders that these variables name. */
export const placesIn = (variables: string[]): string[] =>
  variables
    .flatMap((name) => process.env[name]?.split(delimiter) ?? [])
    .filter((path) => isAbsolute(path) && !path.startsWith('/dev/'));
