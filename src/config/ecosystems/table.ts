import type { ProjectFiles } from './files.ts';
import { cargoLinters, pythonLinters } from './linters.ts';
import {
  BUN,
  isBerry,
  linterScripts,
  NPM,
  needsInstall,
  pnpm,
  programFor,
  rerunHooks,
  testScript,
  uses,
  yarn,
} from './node.ts';
import { isPython, pipLinters, pipSetup, pipTests, testsThrough, uvFlags, uvReinstall } from './python.ts';

/** All that Kelix knows of one way to build and test a project. */
export interface Ecosystem {
  name: string;
  /** Of the rows of one language, the first that a project uses counts. */
  language: string;
  isUsed(project: ProjectFiles): boolean;
  setup?(project: ProjectFiles): string[];
  /** The commands that run its tests, and those that lint it or check its types. */
  checks(project: ProjectFiles): string[];
  linters?(project: ProjectFiles): string[];
  /** Without `worktree.setup`, its setup runs only for checks that match this. */
  neededBy?: RegExp;
  /** Setup commands whose dependency folders may be kept while the manifests hold. */
  install?: RegExp;
  /** What stands in for such a command, to build the project's own source again. Undefined if nothing can. */
  rebuild?(project: ProjectFiles, install: string, manifests: string[]): string | undefined;
  /** Its rebuild replaces the project inside the dependency folders. */
  installsProject?: true;
  /** For all that runs in a worktree with its setup. Undefined unsets a variable. */
  env?(root: string): Record<string, string | undefined>;
  manifests: string[];
  dependencies?: string[];
  /** Build output: never work, in a project that uses this row. */
  output?: string[];
  /** Build caches that notice every change by themselves, for `verify.keep`. */
  keep?: string[];
  /** Ignore rules for what its tools leave behind: never work, in any project. */
  litter?: string[];
  /** Folders under the home folder that its programs write to. None holds a program that the owner has on PATH. */
  caches?: string[];
  programs?: string[];
  sources?: RegExp;
  testNames?: RegExp;
}

const FLAGS = String.raw`(?: -(?!-(?:prefix|dir|cwd|directory|project|global)\b|[gC]\b)[\w=,.@/-]+)*`;
const command = (start: string) => new RegExp(`^(?:${start})${FLAGS}$`);

const NODE = {
  language: 'JavaScript',
  rebuild: rerunHooks,
  manifests: ['package.json', '.npmrc', '*.tgz', '*.patch'],
  dependencies: ['**/node_modules'],
  litter: [
    '/node_modules/',
    '.eslintcache',
    '*.tsbuildinfo',
    '.nyc_output/',
    '.turbo/',
    '.parcel-cache/',
    '*-debug.log',
  ],
  sources: /\.([cm]?[jt]sx?|vue|svelte)$/,
  testNames: /^tests?\.[cm]?[jt]sx?$/,
};

const PYTHON = {
  language: 'Python',
  installsProject: true as const,
  linters: pipLinters,
  manifests: [
    'pyproject.toml',
    'setup.py',
    'setup.cfg',
    '*requirements*.txt',
    'requirements/*.txt',
    '*constraints*.txt',
    'Pipfile*',
  ],
  dependencies: ['.venv', 'venv'],
  litter: [
    ...['__pycache__/', '*.pyc', '*.egg-info/', '.venv/', '.tox/', '.nox/', '.hypothesis/', '.coverage'],
    ...['.pytest_cache/', '.mypy_cache/', '.ruff_cache/', '.ipynb_checkpoints/'],
  ],
  sources: /\.py$/,
  testNames: /^tests?\.py$/,
};

const JVM = {
  language: 'Java',
  sources: /\.(java|kt|scala|groovy)$/,
  testNames: /[a-z](Tests?|Spec)\.(java|kt|scala)$/,
};
const C = { language: 'C', sources: /\.(c|cc|cpp|cxx|h|hpp)$/ };

const locked = (project: ProjectFiles, lockfile: string, flag: string) =>
  project.inherits(lockfile) ? ` ${flag}` : '';

const mvn = (project: ProjectFiles) => (project.has('mvnw') ? './mvnw' : 'mvn');
const gradle = (project: ProjectFiles) => (project.has('gradlew') ? './gradlew' : 'gradle');

const makeTargets = (project: ProjectFiles, wanted: string[]) =>
  wanted
    .filter((target) => new RegExp(`^${target}\\s*:`, 'm').test(project.read('Makefile')))
    .map((target) => `make ${target}`);

export const ECOSYSTEMS: Ecosystem[] = [
  {
    ...NODE,
    name: 'pnpm',
    isUsed: (project) => uses(project, 'pnpm', 'pnpm-lock.yaml'),
    setup: (project) => [`${programFor('pnpm')} install${locked(project, 'pnpm-lock.yaml', '--frozen-lockfile')}`],
    checks: (project) => testScript(project, pnpm()),
    linters: (project) => linterScripts(project, pnpm()),
    install: command('(?:corepack )?pnpm (?:install|i)'),
    manifests: [...NODE.manifests, 'pnpm-*.yaml', '.pnpmfile.cjs'],
    litter: [...NODE.litter, '.pnpm-store/'],
    programs: ['pnpm', 'corepack'],
    // It fetches the version that `packageManager` pins.
    caches: ['store', '.tools', 'package-manager-store'].map(
      (name) => `${process.platform === 'darwin' ? 'Library' : '.local/share'}/pnpm/${name}`,
    ),
  },
  {
    ...NODE,
    name: 'Yarn',
    isUsed: (project) => uses(project, 'yarn', 'yarn.lock'),
    setup: (project) => [
      `${programFor('yarn')} install${locked(project, 'yarn.lock', isBerry(project) ? '--immutable' : '--frozen-lockfile')}`,
    ],
    checks: (project) => testScript(project, yarn(project)),
    linters: (project) => linterScripts(project, yarn(project)),
    install: command('(?:corepack )?yarn(?: install)?'),
    manifests: [...NODE.manifests, 'yarn.lock', '.yarnrc*'],
    dependencies: [...NODE.dependencies, '**/.yarn', '**/.pnp.*'],
    programs: ['yarn', 'corepack'],
    caches: ['.yarn/berry'],
  },
  {
    ...NODE,
    name: 'Bun',
    isUsed: (project) => uses(project, 'bun', 'bun.lock', 'bun.lockb'),
    setup: () => ['bun install --frozen-lockfile'],
    checks: (project) => [testScript(project, BUN)[0] ?? 'bun test'],
    linters: (project) => linterScripts(project, BUN),
    install: command('bun (?:install|i)'),
    manifests: [...NODE.manifests, 'bun.lock*', 'bunfig.toml'],
    programs: ['bun'],
    caches: ['.bun/install/cache'],
  },
  {
    ...NODE,
    name: 'npm',
    isUsed: (project) => project.has('package.json'),
    setup(project) {
      const lockfiles = ['package-lock.json', 'npm-shrinkwrap.json'];
      if (lockfiles.some(project.has)) return ['npm ci'];
      if (lockfiles.some((name) => project.inherits(name))) return ['npm ci --include-workspace-root'];
      return needsInstall(project) ? ['npm install --no-package-lock'] : [];
    },
    checks: (project) => testScript(project, NPM),
    linters: (project) => linterScripts(project, NPM),
    install: command('npm (?:ci|install|i)'),
    manifests: [...NODE.manifests, 'package-lock.json', 'npm-shrinkwrap.json'],
    programs: ['npm'],
    caches: ['.npm'],
  },
  {
    ...PYTHON,
    name: 'uv',
    isUsed: (project) =>
      project.has('pyproject.toml') &&
      (project.inherits('uv.lock') || project.has('uv.toml') || project.read('pyproject.toml').includes('[tool.uv')),
    setup: (project) => [`uv sync${locked(project, 'uv.lock', '--frozen')}${uvFlags(project)}`],
    checks: (project) => testsThrough(project, 'uv run'),
    linters: (project) => pythonLinters(project, 'uv run '),
    install: /^uv sync(?!.* --(project|directory))[\w =-]*$/,
    rebuild: uvReinstall,
    manifests: [...PYTHON.manifests, 'uv.lock', 'uv.toml', '.python-version'],
    dependencies: ['**/.venv'],
    programs: ['uv'],
  },
  {
    ...PYTHON,
    name: 'Poetry',
    isUsed: (project) => project.has('poetry.lock') || project.read('pyproject.toml').includes('[tool.poetry'),
    setup: () => ['poetry install'],
    checks: (project) => testsThrough(project, 'poetry run'),
    linters: (project) => pythonLinters(project, 'poetry run '),
    neededBy: /\bpoetry\b/,
    install: /^poetry (install|sync)(?!.* (-C|--directory))[\w =,-]*$/,
    rebuild: (_, install) => install,
    // It would install into an environment that the owner has active, or into the one that it keeps for their path.
    env: (root) => ({
      POETRY_VIRTUALENVS_IN_PROJECT: 'true',
      POETRY_VIRTUALENVS_PATH: `${root}/.venv/others`,
      VIRTUAL_ENV: undefined,
      CONDA_PREFIX: undefined,
    }),
    manifests: [...PYTHON.manifests, 'poetry.lock', 'poetry.toml'],
    programs: ['poetry'],
  },
  {
    ...PYTHON,
    name: 'Django',
    isUsed: (project) => project.has('manage.py'),
    setup: pipSetup,
    checks: pipTests,
    neededBy: /\.venv\//,
    output: ['/db.sqlite3'],
  },
  {
    ...PYTHON,
    name: 'pip',
    isUsed: isPython,
    setup: pipSetup,
    checks: pipTests,
    neededBy: /\.venv\//,
    install: /^(python[\d.]* -m venv( --[\w-]+)* \.?venv|\.?venv\/bin\/(python3? -m )?pip3? install [^;|&$`]+)$/,
    // pip builds a local folder each time, and leaves all else as it is.
    rebuild: (_, install) => (install.includes(' -m venv') ? '' : install),
  },
  {
    name: 'Cargo',
    language: 'Rust',
    isUsed: (project) => project.has('Cargo.toml'),
    setup: (project) => [`cargo fetch${locked(project, 'Cargo.lock', '--locked')}`],
    checks: (project) => [/^\[workspace\]/m.test(project.read('Cargo.toml')) ? 'cargo test --workspace' : 'cargo test'],
    linters: cargoLinters,
    neededBy: /\b(cargo|make|just)\b/,
    manifests: ['Cargo.toml', 'Cargo.lock', 'build.rs'],
    output: ['/target/'],
    keep: ['target'],
    programs: ['cargo'],
    caches: ['.cargo/registry', '.cargo/git'],
    sources: /\.rs$/,
    testNames: /^tests?\.rs$/,
  },
  {
    name: 'Go',
    language: 'Go',
    isUsed: (project) => project.has('go.mod'),
    setup: (project) => (project.has('go.sum') && !project.has('vendor') ? ['go mod download'] : []),
    checks: () => ['go test ./...'],
    linters: (project) => [
      'go vet ./...',
      ...(/\.golangci\./.test(project.list('.').join()) ? ['golangci-lint run'] : []),
    ],
    manifests: ['go.mod', 'go.sum', 'go.work'],
    programs: ['go'],
    caches: ['go/pkg'],
    sources: /\.go$/,
  },
  {
    ...JVM,
    name: 'Maven',
    isUsed: (project) => project.has('pom.xml'),
    checks: (project) => [`${mvn(project)} -B test`],
    linters: (project) =>
      ['spotless', 'checkstyle']
        .filter((tool) => project.read('pom.xml').includes(`${tool}-`))
        .map((tool) => `${mvn(project)} -B ${tool}:check`),
    manifests: ['pom.xml'],
    output: ['/target/', '/*/target/'],
    programs: ['java'],
    caches: ['.m2/repository', '.m2/wrapper'],
  },
  {
    ...JVM,
    name: 'Gradle',
    isUsed: (project) => project.list('.').some((name) => /^(build|settings)\.gradle(\.kts)?$/.test(name)),
    checks: (project) => [`${gradle(project)} test`],
    linters: (project) =>
      /spotless|checkstyle|ktlint|detekt/.test(project.read('build.gradle') + project.read('build.gradle.kts'))
        ? [`${gradle(project)} check`]
        : [],
    manifests: ['*.gradle*'],
    output: ['/build/', '/*/build/'],
    litter: ['.gradle/', '.kotlin/'],
    programs: ['java'],
    caches: ['caches', 'wrapper', 'native', 'workers', 'jdks', 'notifications', '.tmp'].map(
      (name) => `.gradle/${name}`,
    ),
  },
  {
    name: 'Bundler',
    language: 'Ruby',
    isUsed: (project) => project.has('Gemfile'),
    setup: () => ['bundle install'],
    checks(project) {
      if (project.has('spec') && /rspec/.test(project.list('.').join() + project.read('Gemfile')))
        return ['bundle exec rspec'];
      if (project.has('bin/rails')) return ['bin/rails test'];
      return project.has('Rakefile') ? [`bundle exec rake${project.has('test') ? ' test' : ''}`] : [];
    },
    linters: (project) => (project.has('.rubocop.yml') ? ['bundle exec rubocop'] : []),
    neededBy: /\b(bundle|rails)\b/,
    install: command('bundle(?: install)?'),
    rebuild: (_, install) => install,
    // The gems that the owner has stay usable, and those that are missing go into the worktree.
    env: (root) => ({
      GEM_HOME: `${root}/vendor/bundle`,
      GEM_PATH: `${process.env.GEM_PATH ?? process.env.GEM_HOME ?? ''}:`,
    }),
    manifests: ['Gemfile*', '*.gemspec', 'Rakefile'],
    dependencies: ['vendor/bundle', 'Gemfile.lock'],
    programs: ['bundle'],
    caches: ['.bundle/cache'],
    sources: /\.rb$/,
  },
  {
    ...C,
    name: 'CMake',
    isUsed: (project) => /enable_testing|add_test|\bCTest\b/i.test(project.read('CMakeLists.txt')),
    checks: () => [
      'cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure --no-tests=error',
    ],
    manifests: ['CMakeLists.txt'],
    output: ['/build/', '/Testing/Temporary/'],
    litter: ['CMakeFiles/', 'CMakeCache.txt'],
  },
  {
    ...C,
    name: 'Make',
    isUsed: (project) => project.has('Makefile'),
    checks: (project) => makeTargets(project, ['test', 'check']).slice(0, 1),
    linters: (project) => makeTargets(project, ['lint', 'typecheck']),
    manifests: ['Makefile'],
    output: ['*.o'],
  },
];

/** One column of the table, without repeats. */
export const column = (
  name: 'manifests' | 'dependencies' | 'output' | 'keep' | 'litter' | 'caches',
  rows = ECOSYSTEMS,
): string[] => [...new Set(rows.flatMap((row) => row[name] ?? []))];
