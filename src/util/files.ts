import fs from 'node:fs';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import iconv from 'iconv-lite';
import { chardet } from 'jschardet';
import { codeOf, isDiskFull, KelixError, messageOf } from './errors.ts';

export const MB = 1024 * 1024;

/** A byte order mark stays in `text`, so that encoding gives back the same bytes. */
export interface Text {
  text: string;
  encoding: 'utf8' | 'utf16le' | 'utf16be' | 'cp1252' | 'latin1';
}

const DETECTION = {
  includeEncodings: ['ascii', 'utf-8', 'utf-16', 'utf-16-le', 'utf-16-be', 'cp1252', 'iso8859-1'],
  // It has a character for every byte, so a file of mixed encodings loses none.
  noMatchEncoding: 'iso8859-1',
  compatNames: false,
  maxBytes: 100 * MB,
};

export function decode(bytes: Buffer): Text {
  const codecs: Record<string, Text['encoding']> = {
    'utf-16': bytes[0] === 0xfe ? 'utf16be' : 'utf16le',
    'utf-16-le': 'utf16le',
    'utf-16-be': 'utf16be',
    cp1252: 'cp1252',
    'iso8859-1': 'latin1',
  };
  const encoding = codecs[chardet.detect(bytes, DETECTION).encoding ?? ''] ?? 'utf8';
  return { encoding, text: iconv.decode(bytes, encoding, { stripBOM: false }) };
}

/** An encoding is kept only while it can hold what is written. */
export function encode({ text, encoding }: Text): Buffer {
  const bytes = iconv.encode(text, encoding);
  return iconv.decode(bytes, encoding, { stripBOM: false }) === text ? bytes : Buffer.from(text);
}

/** Reads a file that a person saved, in whatever encoding. Undefined when it does not exist. */
export function readText(path: string, limit = 20 * MB): Text | undefined {
  try {
    const stat = fs.statSync(path);
    if (!stat.isFile()) throw new KelixError(`${path} is not a file, and a text file is needed here.`);
    if (stat.size > limit)
      throw new KelixError(`${path} is over the limit of ${limit / MB} MB. Move part of it to another file.`);
    return decode(fs.readFileSync(path));
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error instanceof KelixError ? error : new KelixError(`cannot read ${path}: ${messageOf(error)}`);
  }
}

/** Reads a file that an agent could have left: a link, a pipe or a huge file counts as missing. */
export function readUntrusted(root: string, path: string, limit = 20 * MB): string | undefined {
  try {
    const full = join(fs.realpathSync.native(root), path);
    return fs.realpathSync.native(full) === full ? readText(full, limit)?.text : undefined;
  } catch {
    return undefined;
  }
}

/** The same, but a link is followed as long as it stays inside the root. */
export function readLinked(root: string, path: string, limit = MB): string | undefined {
  if (!fs.existsSync(join(root, path))) return undefined;
  const [top, real] = [fs.realpathSync(root), fs.realpathSync(join(root, path))];
  return isWithin(top, real) ? readUntrusted(top, real.slice(top.length + 1), limit) : undefined;
}

export function readIfThere(path: string): string | undefined {
  try {
    return fs.readFileSync(path, 'utf8');
  } catch {
    return undefined;
  }
}

export function parseJson<T>(text: string | undefined): T | undefined {
  try {
    const value = text ? JSON.parse(text) : undefined;
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

export function writeFile(path: string, content: string | Buffer, mode?: number): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, content, { mode });
}

/** Readers see the old content or the new, never part of either. Keeps the file's mode and a link to it. */
export function writeAtomic(path: string, content: string | Buffer, mode?: number): void {
  const old = fs.statSync(path, { throwIfNoEntry: false });
  const target = old ? fs.realpathSync(path) : path;
  const temporary = `${target}.${process.pid}.tmp`;
  fs.mkdirSync(dirname(target), { recursive: true });
  try {
    fs.writeFileSync(temporary, content, { mode: old?.mode ?? mode, flush: true });
    fs.renameSync(temporary, target);
  } finally {
    remove(temporary);
  }
}

export const writeJson = (path: string, value: object): void =>
  writeAtomic(path, `${JSON.stringify(value, null, 2)}\n`);

/** Throws the system's own error if the disk, or the quota, has no room left in this folder. */
export function requireRoom(folder: string): void {
  const probe = join(folder, `kelix-probe-${process.pid}`);
  try {
    fs.writeFileSync(probe, Buffer.alloc(MB, 1));
  } catch (error) {
    if (isDiskFull(error)) throw error;
  } finally {
    remove(probe);
  }
}

export function remove(path: string): void {
  try {
    fs.rmSync(path, { recursive: true, force: true, maxRetries: 2 });
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return;
    if (codeOf(error) !== 'EACCES' && codeOf(error) !== 'EPERM') throw error;
    // Go's module cache, among others, leaves read-only folders.
    unlockFolders(path);
    fs.rmSync(path, { recursive: true, force: true });
  }
}

/** The same for a large folder: several files at a time, since each one may wait for the disk. */
export const removeLarge = (path: string): Promise<void> =>
  fs.promises.rm(path, { recursive: true, force: true }).catch(() => remove(path));

/** Gives the user back the right to list and change each folder at or below a path. */
export function unlockFolders(path: string): void {
  try {
    const stat = fs.lstatSync(path);
    if (!stat.isDirectory()) return;
    if ((stat.mode & 0o700) !== 0o700) fs.chmodSync(path, stat.mode | 0o700);
    for (const entry of fs.readdirSync(path, { withFileTypes: true }))
      if (entry.isDirectory()) unlockFolders(join(path, entry.name));
  } catch {
    // It is gone, or another user's. What needs it will say so.
  }
}

export function namesIn(folder: string): string[] {
  try {
    return fs.readdirSync(folder).sort();
  } catch {
    return [];
  }
}

/** Regular files at any depth below root/folder, as sorted paths from root. Links are not followed. */
export function filesUnder(root: string, folder: string): string[] {
  if (!fs.existsSync(join(root, folder)) || !fs.statSync(join(root, folder)).isDirectory()) return [];
  return fs
    .readdirSync(join(root, folder), { withFileTypes: true })
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return filesUnder(root, path);
      return entry.isFile() ? [path] : [];
    })
    .sort();
}

export const isWithin = (folder: string, path: string): boolean => path === folder || path.startsWith(folder + sep);

/** The same path below another folder, if it is within `from`. */
export const movedPath = (path: string, from: string, to: string): string =>
  isWithin(from, path) ? to + path.slice(from.length) : path;

export function isExecutable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.X_OK);
    return fs.statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findExecutable(name: string, cwd = '.'): string | undefined {
  const folders = name.includes('/') ? [cwd] : (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

/** Gives a folder ignore rules that hide themselves too, for a repository that has none of Kelix's. */
export function keepOutOfGit(folder: string, rules: string[]): void {
  const file = join(folder, '.gitignore');
  if (!readIfThere(file)) writeFile(file, `${['/.gitignore', ...rules].join('\n')}\n`);
}

/** The whole lines among the last bytes of a file. */
export function readEnd(path: string, bytes: number): string {
  const end = lastBytes(path, bytes);
  return end.bytes.toString('utf8', end.isWhole ? 0 : end.bytes.indexOf('\n') + 1);
}

/** Whether a crash tore the file's last line, so that the next must start a new one. */
export const endsMidLine = (path: string): boolean => lastBytes(path, 1).bytes.some((byte) => byte !== 10);

function lastBytes(path: string, most: number): { bytes: Buffer; isWhole: boolean } {
  const size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  const bytes = Buffer.alloc(Math.min(size, most));
  if (size > 0) {
    const file = fs.openSync(path, 'r');
    fs.readSync(file, bytes, 0, bytes.length, size - bytes.length);
    fs.closeSync(file);
  }
  return { bytes, isWhole: size <= most };
}
