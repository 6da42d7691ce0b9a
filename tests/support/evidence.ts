import { project } from './project.ts';

/** Shell lines that write these files. */
export const writes = (files) =>
  Object.entries(files)
    .map(([path, text]) => `mkdir -p $(dirname ${path}); cat >${path} <<'END'\n${text}\nEND\n`)
    .join('');

export const code = (name, body) => ({ [`src/${name}.js`]: `exports.${name} = (n) => {\n  ${body}\n};` });

/** A test that fails, and does not merely crash, where its module is missing. */
export const check = (name, holds, file = name) => ({
  [`test/${file}.test.js`]: `let ${name};\ntry { ({ ${name} } = require('../src/${name}.js')); } catch {}\nif (!(${name} && ${holds})) { console.log('not ok 1 - ${file} works'); process.exitCode = 1; }`,
});

export const DOUBLE = writes({ ...code('double', 'return n * 2;'), ...check('double', 'double(3) === 6') });
export const APPROVE = 'echo "VERDICT: approve"';
export const note = (text) => `sed -i.old "/$ID:/a\\\\  ${text}" .kelix/backlog.md; rm .kelix/*.old\n`;

const RUN_TESTS = `const files = process.argv.length > 2 ? process.argv.slice(2) : require('fs').readdirSync('test').map((name) => 'test/' + name);
require('fs').appendFileSync(process.env.SPY + '/rounds', files.join(' ') + '\\n');
for (const file of files) require('./' + file);`;

/** A small JavaScript project whose tests run in one process. `reviewer` writes tests too. */
export function withEvidence({ author, reviewer = undefined, config = '', files = {}, ...rest }) {
  const p = project({
    agent: `if [ $KELIX_PURPOSE = review ]; then\n${reviewer ?? ':'}\nelse\n${author}\nclaim\nfi`,
    checks: ['node run-tests.js'],
    config: `${config}\n${reviewer && !config.includes('[review]') ? '[review]\ntests = true' : ''}`,
    files: { 'run-tests.js': RUN_TESTS, ...code('half', 'return n / 2;'), ...check('half', 'half(6) === 3'), ...files },
    ...rest,
  });
  return Object.assign(p, {
    /** The first task after a night, with the kinds of its reasons. */
    async outcome(...flags) {
      await p.kelix('run', ...flags);
      const [task] = (await p.status()).tasks;
      return { ...task, kinds: task.reasons.map(({ kind }) => kind) };
    },
  });
}
