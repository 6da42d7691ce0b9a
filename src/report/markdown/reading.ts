import { gist } from '../../util/excerpt.ts';
import { clip, indent } from '../../util/text.ts';
import type { Reading } from '../reading.ts';
import { codeBlock, type inert } from './syntax.ts';

/** An item of a list. `asText` takes the markup out of what an agent may have written. */
export const describeReading = ({ name, reasons }: Reading, asText: typeof inert): string =>
  [
    `- ${asText(name)}`,
    ...reasons.flatMap(({ text, output, test }) => [
      `  - ${asText(text, 1000)}`,
      ...(output ? [indent(codeBlock(gist(output, 8)), '    ')] : []),
      ...(test ? ['    The test:', indent(codeBlock(clip(test, 3000)), '    ')] : []),
    ]),
  ].join('\n');
