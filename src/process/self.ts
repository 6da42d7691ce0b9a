import { realpathSync } from 'node:fs';

/** The command line that starts this same Kelix. In a single executable, the script is the program itself. */
export function selfCommand(): [string, ...string[]] {
  const script = process.argv[1] ?? '';
  const isSingle = process.getBuiltinModule('node:sea').isSea();
  return isSingle ? [process.execPath] : [process.execPath, ...process.execArgv, realpathSync(script)];
}
