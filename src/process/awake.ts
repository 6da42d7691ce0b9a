import { execa } from 'execa';
import { findExecutable } from '../util/files.ts';

const INHIBITORS = [
  ['caffeinate', '-i', '-s'],
  ['systemd-inhibit', '--what=idle:sleep', '--who=kelix', '--why=A run is under way'],
];

/** Keeps the machine from sleeping, where it has a way to. Returns the function that lets it sleep again. */
export function keepAwake(): () => void {
  const [file, ...args] = INHIBITORS.find(([name = '']) => findExecutable(name)) ?? [];
  if (!file) return () => {};
  // cat ends when its input closes, so the inhibitor cannot outlive a runner that is killed.
  const child = execa(file, [...args, 'cat'], { stdio: ['pipe', 'ignore', 'ignore'], detached: true, reject: false });
  child.unref();
  return () => child.stdin.destroy();
}
