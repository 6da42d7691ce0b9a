import { execa } from 'execa';
import type { Checkout } from '../../../git/checkout.ts';
import { KelixError } from '../../../util/errors.ts';
import { oneLine } from '../../../util/text.ts';

const NO_PERSON = { DISPLAY: '', WAYLAND_DISPLAY: '', GPG_TTY: '', SSH_ASKPASS_REQUIRE: 'never' };

/** Why the owner's key may not sign at night, if it may not. */
export async function signingProblem(checkout: Checkout): Promise<string | undefined> {
  const { name, email } = checkout.author;
  const trial = {
    env: NO_PERSON,
    input: 'Can this key sign?',
    timeoutMs: 10_000,
    settings: [`user.name=${name}`, `user.email=${email}`],
  };
  try {
    await checkout.git(['commit-tree', '-S', 'HEAD^{tree}'], trial);
  } catch (error) {
    if (!(error instanceof KelixError)) throw error;
    return `your key does not sign without a person (${oneLine(error.message, 200)})`;
  }
  return (await hasPassphrase(checkout)) ? 'your key signs only while gpg-agent remembers its passphrase' : undefined;
}

async function hasPassphrase({ settings, author }: Checkout): Promise<boolean> {
  if ((settings.get('gpg.format') ?? 'openpgp') !== 'openpgp') return false;
  const ask = async (file: string, args: string[]) =>
    (await execa(file, args, { reject: false, timeout: 10_000 })).stdout ?? '';
  const key = settings.get('user.signingkey') ?? author.email;
  const listed = await ask(settings.get('gpg.program') ?? 'gpg', ['--with-colons', '--with-keygrip', '-K', '--', key]);
  const grips = listed.match(/(?<=^grp:+)\w+/gm) ?? [];
  const keys = await ask('gpg-connect-agent', ['keyinfo --list', '/bye']);
  return grips.some((grip) => new RegExp(`^S KEYINFO ${grip}( \\S+){4} P`, 'm').test(keys));
}
