import { resolve } from 'node:path';
import type { Command } from 'commander';
import { define, wholeNumber } from '../../command.ts';

interface Options {
  cluster: string;
  slots?: number;
  credentials?: string;
  ca?: string;
  insecure?: boolean;
}

export function addWorker(program: Command): void {
  const spec = {
    usage: 'worker',
    summary: "run other machines' checks and agents here",
    details:
      'It takes jobs from a NATS server, for every project whose [cluster] names that. It needs no checkout, and uses the sandbox, the logins and the keys of this machine.',
    examples: [
      'kelix worker --cluster nats://localhost:4222',
      'kelix worker --cluster tls://build1:4222 --credentials ~/kelix.token --ca ~/ca.pem --slots 4',
    ],
    needsProject: false,
  };
  define<Options>(program, spec, async (_, { cluster: url, slots = 1, insecure = false, ...files }) => {
    const [{ serve }, { Halt }, { say }, { haltOnSignals }] = await Promise.all([
      import('../../../cluster/machine/machine.ts'),
      import('../../../state/halt.ts'),
      import('../../terminal/output.ts'),
      import('../../terminal/signals.ts'),
    ]);
    const [credentials, ca] = [files.credentials, files.ca].map((path) => path && resolve(path));
    const halt = new Halt();
    haltOnSignals(halt, (text) => say('warn', text), 'the jobs under way');
    await serve({ access: { url, credentials, ca, insecure, spell: (flag) => `--${flag}` }, slots, halt, tell: say });
  })
    .requiredOption('--cluster <url>', 'the NATS server')
    .option('--slots <n>', 'how many jobs to run at once (default: 1)', wholeNumber(1, 64))
    .option(
      '--credentials <path>',
      'a file with a token, user:password or NATS credentials, or a folder with the file "token" (default: $KELIX_CLUSTER_CREDENTIALS)',
    )
    .option('--ca <file>', "the certificate that signed the server's")
    .option('--insecure', 'go without credentials and TLS, although the server is not on loopback');
}
