import { parse } from 'smol-toml';
import { shellQuote } from '../../util/text.ts';
import type { ProjectFiles } from './files.ts';
import { pythonLinters } from './linters.ts';

// What the rows of uv, Poetry, pip and Django have to work out.

interface Pyproject {
  project?: { name?: string; dependencies?: string[]; 'optional-dependencies'?: Record<string, unknown> };
  'dependency-groups'?: Record<string, unknown[]>;
  'build-system'?: object;
}

const FOR_TESTS = /^(dev|develop(ment)?|tests?|testing)$/;

function pyprojectOf(project: ProjectFiles, path = 'pyproject.toml'): Pyproject {
  try {
    return parse(project.read(path));
  } catch {
    // The installer says what is wrong with it.
    return {};
  }
}

function requirementFiles(project: ProjectFiles): string[] {
  const isWanted = (name: string) =>
    name.endsWith('.txt') &&
    name.split(/[-_.]/).every((word) => /^(requirements|base|txt)$/.test(word) || FOR_TESTS.test(word));
  const found = [
    ...project.list('.').filter((name) => name.includes('requirements') && isWanted(name)),
    ...project.list('requirements').flatMap((name) => (isWanted(name) ? `requirements/${name}` : [])),
  ];
  // Where the tests have a list of their own, the one for development adds only tools.
  return found.some((path) => path.includes('test')) ? found.filter((path) => !path.includes('dev')) : found;
}

export const isPython = (project: ProjectFiles): boolean =>
  ['pyproject.toml', 'setup.py', 'pytest.ini', 'conftest.py', 'tox.ini', 'manage.py'].some(project.has) ||
  requirementFiles(project).length > 0;

const declarations = (project: ProjectFiles) =>
  ['pyproject.toml', 'setup.py', 'setup.cfg', ...requirementFiles(project)].map(project.read).join('\n');

const namesPytest = (project: ProjectFiles): boolean =>
  ['pytest.ini', 'conftest.py', 'tests/conftest.py'].some(project.has) ||
  /\bpytest\b/.test(declarations(project) + project.read('tox.ini'));

/** The arguments with which Python runs the tests. Undefined if it has none that Kelix can find. */
function testRunner(project: ProjectFiles): string | undefined {
  if (namesPytest(project)) return '-m pytest';
  if (project.has('manage.py')) return 'manage.py test';
  for (const folder of ['tests', 'test', '.']) {
    const tests = project.list(folder).filter((name) => /^test.*\.py$/.test(name));
    if (tests.length === 0) continue;
    if (!tests.some((name) => project.read(`${folder}/${name}`).includes('unittest'))) return '-m pytest';
    return folder === '.' || project.has(`${folder}/__init__.py`) ? '-m unittest' : `-m unittest discover -s ${folder}`;
  }
  return project.has('pyproject.toml') || project.has('setup.py') ? '-m pytest' : undefined;
}

/** The check under a tool such as `uv run`. */
export function testsThrough(project: ProjectFiles, tool: string): string[] {
  const runner = testRunner(project);
  return runner ? [runner === '-m pytest' ? `${tool} pytest` : `${tool} python ${runner}`] : [];
}

const testExtras = (project: ProjectFiles): string[] =>
  Object.keys(pyprojectOf(project).project?.['optional-dependencies'] ?? {}).filter((name) => FOR_TESTS.test(name));

const testGroups = (project: ProjectFiles) =>
  Object.entries(pyprojectOf(project)['dependency-groups'] ?? {}).filter(([name]) => FOR_TESTS.test(name));

/** uv installs the dev group by itself, and nothing else that tests may need. */
export const uvFlags = (project: ProjectFiles): string =>
  [
    ...testExtras(project).map((name) => ` --extra ${name}`),
    ...testGroups(project).map(([name]) => (name === 'dev' ? '' : ` --group ${name}`)),
  ].join('');

/** uv builds a package again only when its manifest changes. */
export const uvReinstall = (project: ProjectFiles, install: string, manifests: string[]): string =>
  manifests
    .flatMap((path) => (path.endsWith('pyproject.toml') ? (pyprojectOf(project, path).project?.name ?? []) : []))
    .reduce((command, name) => `${command} --reinstall-package ${shellQuote(String(name))}`, install);

/** What pip has to install into a worktree's own environment. Empty for a project that needs none. */
function pipArguments(project: ProjectFiles): string[] {
  const { project: own, 'build-system': builder } = pyprojectOf(project);
  const extras = testExtras(project);
  const hasNeeds =
    Boolean(own?.dependencies?.length || extras.length) || /install_requires/.test(declarations(project));
  const isPackage = builder !== undefined || project.has('setup.py') || extras.length > 0;
  const itself = isPackage ? ['-e', extras.length ? `.[${extras.join(',')}]` : '.'] : (own?.dependencies ?? []);
  const needs = [
    ...requirementFiles(project).flatMap((path) => ['-r', path]),
    ...testGroups(project).flatMap(([, entries]) => entries.filter((entry) => typeof entry === 'string')),
  ];
  const wantsPytest = testRunner(project) === '-m pytest';
  if (!hasNeeds && needs.length === 0 && !(wantsPytest && ownersVenv(project))) return [];
  return [...needs, ...itself, ...(wantsPytest ? ['pytest'] : [])].map(shellQuote);
}

const ownersVenv = (project: ProjectFiles) => project.read('.venv/pyvenv.cfg') || project.read('venv/pyvenv.cfg');

export function pipSetup(project: ProjectFiles): string[] {
  const wanted = pipArguments(project);
  const shares = /system-site-packages = true/.test(ownersVenv(project)) ? ' --system-site-packages' : '';
  return wanted.length ? [`python3 -m venv${shares} .venv`, `.venv/bin/pip install ${wanted.join(' ')}`] : [];
}

export function pipTests(project: ProjectFiles): string[] {
  const runner = testRunner(project);
  const python = pipArguments(project).length ? '.venv/bin/python' : 'python3';
  const path = project.has('src') && !pipArguments(project).includes('-e') ? 'PYTHONPATH=src ' : '';
  return runner ? [`${path}${python} ${runner}`] : [];
}

/** The worktree's environment has a linter only if the project declares it with what its tests need. */
export function pipLinters(project: ProjectFiles): string[] {
  const declared = [
    ...pipArguments(project),
    ...requirementFiles(project).map(project.read),
    JSON.stringify(testExtras(project).map((name) => pyprojectOf(project).project?.['optional-dependencies']?.[name])),
  ].join('\n');
  return pythonLinters(project).map((command) =>
    declared.includes(command.split(' ')[0] ?? '') ? `.venv/bin/${command}` : command,
  );
}
