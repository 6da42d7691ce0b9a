import { join } from 'node:path';
import { numbered } from '../config/paths.ts';
import { openLog } from '../process/log.ts';
import { createStreamScrubber, scrub } from '../secrets/secrets.ts';
import { readEnd } from '../util/files.ts';
import { clip, indent, lastLines, plain, tail } from '../util/text.ts';
import type { AgentEvent } from './types.ts';

export const OUTPUT_HEADING = '=== AGENT OUTPUT ===\n';

/** NAME.log reads as prose. NAME.raw.log has the stream of an agent that prints JSON. */
export function openTranscript(name: string, prompt: string, structured: boolean, scrubbed: boolean) {
  const cleaner = () => (scrubbed ? createStreamScrubber() : (text: string) => text);
  const clean = cleaner();
  const prose = openLog(`${name}.log`, (text) => clean(plain(text)));
  const raw = structured ? openLog(`${name}.raw.log`, cleaner()) : undefined;
  prose.write(`=== PROMPT ===\n${prompt}\n\n${OUTPUT_HEADING}`);
  return {
    raw: (lines: string) => raw?.write(lines),
    write(event: AgentEvent): string {
      const text = describe(event);
      if (text) prose.write(text);
      return text;
    },
    close() {
      try {
        prose.close();
      } finally {
        raw?.close();
      }
    },
  };
}

function describe(event: AgentEvent): string {
  // Scrubbed before it is cut, or half a secret could stay.
  const brief = (text: string, max: number) => clip(scrub(text), max);
  switch (event.type) {
    case 'text':
      return event.text.endsWith('\n') ? event.text : `${event.text}\n`;
    case 'aside':
      return `(${brief(event.text, 1000)})\n`;
    case 'tool':
      return `${event.name === 'shell' ? '$' : `[${event.name}]`} ${brief(event.detail, 2000)}\n`;
    case 'tool_result': {
      const output = clip(lastLines(scrub(event.output), event.ok ? 5 : 15), 2000);
      return `${event.ok ? '' : '    (failed)\n'}${output && `${indent(output, '    ')}\n`}`;
    }
    case 'failure':
      return event.failure.kind === 'other' && !event.failure.message
        ? ''
        : `[failure: ${event.failure.kind}] ${event.failure.message}\n`;
    default:
      return '';
  }
}

/** The end of what the agent said and did in an iteration. */
export function transcriptEnd(folder: string, iteration: number, chars: number): string {
  const text = readEnd(join(folder, `iter-${numbered(iteration)}.log`), 4 * chars + 100);
  return chars > 0 ? tail(text.split(OUTPUT_HEADING).at(-1) ?? '', chars) : '';
}
