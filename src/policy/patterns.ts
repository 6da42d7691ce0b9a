import { CREDENTIAL_FILES } from '../secrets/files.ts';

// The policy as regular expressions, for Kiro's own deny list. They are coarser than the parser behind the hook.

const START = String.raw`(?:^|[;&|(\n]|-c\s+['"])\s*(?:env\s+)?(?:\w+=\S*\s+)*(?:\S*/)?`;
const REST = String.raw`[^;&|\n]*`;
const END = String.raw`(?:[\s;&|)'"]|$)`;
const GIT = String.raw`git(?:\s+-[cC]\s+\S+)*\s+`;
const HOME = String.raw`['"]?(?:~|\$HOME|\$\{HOME\})['"]?`;

/** Kiro anchors each at both ends, and one that Rust cannot compile denies everything. */
export function deniedCommands(denyExtra: string[]): string[] {
  const files = CREDENTIAL_FILES.map((file) => file.replaceAll('.', '\\.')).join('|');
  const builtIn = [
    String.raw`(?:curl|wget)\s[^;&\n]*\|\s*(?:\S*/)?(?:ba|z|da)?sh${END}`,
    String.raw`(?:(?:ba|z|da)?sh|eval|source)\s+(?:-\w+\s+)*['"]?[$<]\(\s*(?:curl|wget)\s`,
    String.raw`${GIT}push${REST}\s(?:--force|--mirror|-[a-zA-Z]*f[a-zA-Z]*${END}|\+)`,
    String.raw`${GIT}push${REST}[\s:](?:refs/heads/)?(?:main|master)${END}`,
    String.raw`${GIT}config${REST}credential\.`,
    String.raw`rm\s(?:${REST}\s)?-[a-zA-Z]*[rR]${REST}\s(?:/|${HOME}/?)\*?${END}`,
    String.raw`(?:(?:npm|pnpm|yarn|bun|cargo|poetry|uv)\s+publish|twine\s+upload|gem\s+push)${END}`,
    String.raw`(?:cat|head|tail|less|more|cp|base64|tar)\s${REST}${HOME}/(?:${files})`,
    String.raw`(?:sudo|doas)\s`,
    String.raw`chmod\s${REST}777\s+/${END}`,
  ].map((pattern) => START + pattern);
  const portable = denyExtra.filter((pattern) => !/\(\?<?[=!]|\\[1-9kcu]|\[\^?\]|\{(?!\d+,?\d*\})/.test(pattern));
  return [...builtIn, ...portable].map((pattern) => `(?s).*(?:${pattern}).*`);
}
