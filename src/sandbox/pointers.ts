import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join, relative } from 'node:path';
import { execa } from 'execa';
import { findExecutable, isWithin, parseJson } from '../util/files.ts';

/** What leads into the owner's checkout without naming it in a variable. Paths start at the checkout's top. */
export interface Pointers {
  /** The folders from which the owner's Python imports the project. */
  python: string[];
  /** Links in the folders of a search path, as `npm link` leaves them. */
  links: { variable: string; name: string; target: string }[];
}

// A .pth file adds to sys.path, setuptools maps each package, and a plain install is a copy of its folder.
const ASK_PYTHON = `import glob, json, os, sys, urllib.parse
found = list(sys.path)
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):
        found += [os.path.dirname(path) for path in getattr(module, "MAPPING", {}).values()]
for folder in sys.path:
    for file in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "direct_url.json")):
        origin = json.load(open(file))
        if "dir_info" in origin and not origin["dir_info"].get("editable"):
            path = urllib.parse.unquote(origin["url"][7:])
            found.append(path + "/src" if os.path.isdir(path + "/src") else path)
print(json.dumps(found))`;

export async function findPointers(checkout: string): Promise<Pointers> {
  const inside = (path: string) => {
    const real = existsSync(path) ? realpathSync(path) : '';
    return isWithin(checkout, real) && !isInstalled(real) ? [relative(checkout, real)] : [];
  };
  const pythons = ['python', 'python3'].flatMap((name) => findExecutable(name) ?? []);
  const asked = [...new Map(pythons.map((file) => [dirname(file), file])).values()].map(async (file) => {
    const options = { cwd: '/', reject: false, timeout: 20_000, stdin: 'ignore' } as const;
    return parseJson<string[]>((await execa(file, ['-B', '-c', ASK_PYTHON], options)).stdout) ?? [];
  });
  const python = (await Promise.all(asked)).flat().filter(Boolean).flatMap(inside);
  const links = ['PATH', 'NODE_PATH'].flatMap((variable) =>
    (process.env[variable] ?? '')
      .split(delimiter)
      .filter(Boolean)
      .flatMap((folder) =>
        linksIn(folder).flatMap((name) => inside(join(folder, name)).map((target) => ({ variable, name, target }))),
      ),
  );
  return { python: [...new Set(python)], links };
}

/** Other people's packages, which a check may go on using. */
export const isInstalled = (path: string): boolean =>
  /\/(node_modules|(site|dist)-packages|lib\/python[\d.]+)(\/|$)/.test(path);

function linksIn(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      if (entry.isSymbolicLink()) return entry.name;
      return entry.name.startsWith('@') ? linksIn(join(folder, entry.name)).map((name) => join(entry.name, name)) : [];
    });
  } catch {
    return [];
  }
}
