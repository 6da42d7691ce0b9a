import { execFileSync } from 'node:child_process';

export default function build() {
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
  execFileSync(process.execPath, ['tests/support/kelix.cjs', '--version'], { env: { COMPILE_KELIX: '1' } });
}
