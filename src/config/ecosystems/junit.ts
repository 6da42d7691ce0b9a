import { type ProjectFiles, scriptsOf } from './files.ts';

const REPORT = 'build/junit.xml';

/** How each test runner is made to write a JUnit report, and where that is then. */
const RUNNERS: [runs: RegExp, how: string, report?: string][] = [
  [/\bvitest\b/, `give vitest \`--reporter=default --reporter=junit --outputFile=${REPORT}\``],
  [
    /\bjest\b/,
    'install jest-junit, and run jest with `JEST_JUNIT_SUITE_NAME={filepath} JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true` and `--reporters=default --reporters=jest-junit`',
    'junit.xml',
  ],
  [
    /\b(node|tsx)\b.* --test\b/,
    'put `--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination=junit.xml` right after `--test`',
    'junit.xml',
  ],
  [/\bmocha\b/, `give mocha \`--reporter xunit --reporter-option output=${REPORT}\``],
  [
    /\bava\b/,
    'install tap-xunit, and run `ava --tap | tap-xunit --dontUseCommentsAsTestNames >junit.xml`',
    'junit.xml',
  ],
  [/\bpytest\b/, `give pytest \`--junitxml=${REPORT}\``],
  [/\bunittest\b/, `run those tests with \`pytest --junitxml=${REPORT}\``],
  [/\bgo test\b/, `run \`gotestsum --junitfile ${REPORT}\` in place of \`go test\``],
  [
    /\bcargo\b/,
    'run `cargo nextest run --profile ci`, with `path = "junit.xml"` under `[profile.ci.junit]` in .config/nextest.toml',
    'target/nextest/ci/junit.xml',
  ],
  [/\bctest\b/, `give ctest \`--output-junit "$PWD/${REPORT}"\``],
  [/\bmvnw?\b/, 'give Maven `-Dmaven.test.failure.ignore`', '**/surefire-reports/TEST-*.xml'],
  [/\bgradlew?\b/, 'give Gradle `--continue`', '**/build/test-results/**/*.xml'],
];

/** What a project that is never all green needs: how to get a report, and the report's path. */
function detectJunit(project: ProjectFiles, checks: string[]): { how: string; report: string } {
  const scripts = Object.entries(scriptsOf(project));
  const usesScripts = checks.some((check) => /\b(npm|pnpm|yarn|bun)\b/.test(check));
  const tests = usesScripts ? scripts.filter(([name]) => name.startsWith('test')).map(([, script]) => script) : [];
  const text = [...checks, ...tests].join('\n');
  const [, how = 'have your test runner write a JUnit report', report = REPORT] =
    RUNNERS.find(([runs]) => runs.test(text)) ?? [];
  const isInScript = tests.length > 0 && !RUNNERS.some(([runs]) => runs.test(checks.join('\n')));
  return { how: isInScript ? `${how} in package.json, commit that` : how, report };
}

export function junitAdvice(project: ProjectFiles, checks: string[]): string {
  const { how, report } = detectJunit(project, checks);
  return `${how}, have git ignore the report, and set [verify] junit = ["${report}"] and known_failures = true.`;
}
