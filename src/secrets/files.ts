import { homedir } from 'node:os';
import { join } from 'node:path';
import { readIfThere } from '../util/files.ts';

/** Package registries' credentials, from the home folder. Setup keeps them while the manifests are the owner's. */
export const REGISTRY_FILES = [
  ...[
    '.npmrc',
    '.yarnrc',
    '.yarnrc.yml',
    '.bunfig.toml',
    '.netrc',
    '.pypirc',
    '.config/pip',
    '.config/uv',
    '.config/pypoetry',
  ],
  ...[
    '.cargo/credentials',
    '.cargo/credentials.toml',
    '.gem/credentials',
    '.bundle/config',
    '.m2/settings.xml',
    '.gradle/gradle.properties',
  ],
];

/** What no agent has reason to read, from the home folder. */
export const CREDENTIAL_FILES = [
  ...['.ssh', '.gnupg', '.password-store', '.local/share/keyrings', '.pgpass', '.vault-token'],
  ...[
    '.aws',
    '.azure',
    '.config/gcloud',
    '.oci',
    '.config/doctl',
    '.terraform.d',
    '.docker',
    '.config/containers/auth.json',
    '.kube',
  ],
  ...['.git-credentials', '.config/git/credentials', '.config/gh', '.config/glab-cli', '.config/hub'],
  ...REGISTRY_FILES,
];

/** Maven and Gradle fetch while they test, so a check needs their mirrors. It may read those that hold no credential. */
export const harmlessSettings = (): string[] =>
  ['.m2/settings.xml', '.gradle/gradle.properties']
    .map((name) => join(homedir(), name))
    .filter(
      (file) => !/pass|pwd|token|secret|key|auth|credential|<server|:\/\/[^/\s]*@/i.test(readIfThere(file) ?? ''),
    );
