import { type Invocation, programOf } from '../../policy/shell.ts';

/** A command that runs scripts in the packages of a monorepo. */
interface WorkspaceCall {
  /** Its words that may be a script's name. */
  scripts: string[];
  selects(folder: string, name: string | undefined): boolean;
}

const ALL = /^(-r|--recursive|-ws|--workspaces(=true)?|workspaces)$/;
const SELECTOR = /^(-w|-F|--workspace|--filter|--scope|workspace)$/;

export function workspaceCall(invocation: Invocation): WorkspaceCall | undefined {
  const words = invocation.argv.flatMap((word) => (word.startsWith('-') ? word.split('=') : word));
  const selectors = words.filter((_, at) => SELECTOR.test(words[at - 1] ?? ''));
  const isManager = /^(npm|pnpm|yarn|bun)$/.test(programOf(invocation));
  const isMonorepoTool = words.slice(0, isManager ? 2 : 1).some((word) => /(^|\/)(turbo|lerna|nx)$/.test(word));
  if (!isMonorepoTool && !(isManager && (selectors.length || words.some((word) => ALL.test(word))))) return undefined;
  const selectsOne = (selector: string, folder: string, name: string | undefined) =>
    /[*!^[{]|\.\.\./.test(selector) ||
    selector === name ||
    `${folder}/`.startsWith(selector.replace(/^\.\/|\/?$/g, '').concat('/'));
  return {
    scripts: words.slice(1).filter((word) => !word.startsWith('-') && !selectors.includes(word)),
    selects: (folder, name) => selectors.length === 0 || selectors.some((one) => selectsOne(one, folder, name)),
  };
}
