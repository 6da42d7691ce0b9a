import { inHome } from '../config/home.ts';
import { readIfThere } from '../util/files.ts';
import { findSecrets } from './secrets.ts';

const REGISTRY_FILES = [
  ...['.npmrc', '.yarnrc', '.yarnrc.yml', '.bunfig.toml', '.config/.bunfig.toml', '.netrc'],
  ...['.config/pnpm', 'Library/Preferences/pnpm'],
  ...['.pypirc', '.pip', '.config/pip', '.config/uv', '.local/share/uv/credentials', '.local/share/python_keyring'],
  ...['.config/pypoetry', 'Library/Application Support/pypoetry/auth.toml', '.rattler/credentials.json'],
  ...['.cargo/credentials', '.cargo/credentials.toml', '.gem/credentials', '.local/share/gem/credentials'],
  ...['.bundle/config', '.composer/auth.json', '.config/composer/auth.json', '.config/dart/pub-tokens.json'],
  ...['.m2/settings-security.xml', '.sbt/.credentials', '.ivy2/.credentials', '.hex/hex.config'],
];

const CREDENTIAL = /pass|pwd|token|secret|key(?!=")|auth|credential|<server|:\/\/[^/\s]*@/i;

/** A check needs the mirrors and folders that these name, so each is hidden only if it holds a credential. */
const REGISTRY_SETTINGS: [files: string[], holdsOne: RegExp][] = [
  [['.m2/settings.xml', '.gradle/gradle.properties', '.gemrc', '.condarc', '.config/go/env'], CREDENTIAL],
  [['.cargo/config', '.cargo/config.toml'], /\btoken\s*=|:\/\/[^/\s]*:[^/\s]*@/],
];

const OTHER_FILES = [
  ...['.ssh', '.gnupg', '.password-store', '.local/share/keyrings', '.pgpass', '.my.cnf', '.vault-token'],
  ...['.aws', '.aws/credentials', '.azure', '.config/gcloud', '.oci', '.config/doctl', '.terraform.d', '.s3cfg'],
  ...['.docker', '.config/containers/auth.json', '.kube', '.config/rclone', '.config/sops', '.config/op'],
  ...['.git-credentials', '.config/git/credentials', '.config/gh', '.config/glab-cli', '.config/hub', '.config/tea'],
  ...['.cache/huggingface/token', '.cache/huggingface/stored_tokens', '.bash_history', '.zsh_history'],
  ...['.mozilla', '.config/google-chrome', '.config/chromium'],
];

/** A withheld variable is mostly set in one of these. */
const STARTUP_FILES = [
  ...['.profile', '.bashrc', '.bash_profile', '.zshenv', '.zshrc', '.zprofile'],
  '.config/fish/config.fish',
];

/** From the home folder: those that the command policy knows by their name alone. */
export const CREDENTIAL_FILES = [...OTHER_FILES, ...REGISTRY_FILES, '.m2/settings.xml', '.gradle/gradle.properties'];

/** Package registries' credentials. Setup keeps them while the manifests are the owner's. */
export const registryFiles = (): string[] => [
  ...inHome(REGISTRY_FILES),
  ...REGISTRY_SETTINGS.flatMap(([files, holdsOne]) =>
    inHome(files).filter((file) => holdsOne.test(readIfThere(file) ?? '')),
  ),
];

/** What no agent has reason to read. */
export const credentialFiles = (): string[] => [
  ...inHome(OTHER_FILES),
  ...inHome(STARTUP_FILES).filter((file) => findSecrets(readIfThere(file) ?? '').length > 0),
  ...registryFiles(),
];

/** For a file of the checkout that git ignores. */
export const isProjectSecret = (path: string): boolean =>
  /(^|\/)(\.env(rc|\.[^/]+)?|\.npmrc|\.dev\.vars|master\.key|[^/]+\.(env|tfvars|tfstate))$/.test(path);
