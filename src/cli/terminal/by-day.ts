import type { Terminal } from '../../commands/morning/open-run.ts';
import { say, warn } from './output.ts';
import { abortOnSignals } from './signals.ts';

export const openTerminal = (): Terminal => ({ tell: (text) => say('info', text), warn, signal: abortOnSignals() });
