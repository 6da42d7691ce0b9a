import pc from 'picocolors';
import type { Row, Tone } from '../../report/terminal/row.ts';
import { scrub } from '../../secrets/secrets.ts';
import { plain } from '../../util/text.ts';

type Stream = NodeJS.WriteStream;

const SYMBOLS: Partial<Record<Tone, string>> = { ok: '◉', info: '◌', warn: '◍', fail: '◎', progress: '↻' };

const colours = (stream: Stream) =>
  pc.createColors(
    Boolean(stream.isTTY) && !process.env.NO_COLOR && !process.env.KELIX_NO_ART && process.env.TERM !== 'dumb',
  );

/** All text is cleaned here, so none from an agent or a file can drive the terminal or show a secret. */
export function render({ tone, text }: Row, stream: Stream = process.stdout): string {
  const { green, cyan, yellow, red, bold, dim } = colours(stream);
  const symbol = SYMBOLS[tone];
  const body = wrapped(`${symbol ? `${symbol} ` : ''}${scrub(plain(text))}`, stream);
  if (!symbol) return tone === 'heading' ? bold(body) : tone === 'dim' ? dim(body) : body;
  const paint = tone === 'ok' ? green : tone === 'warn' ? yellow : tone === 'fail' ? red : cyan;
  return paint(symbol) + body.slice(1);
}

/** On a terminal a long line breaks between words, and goes on below its own start. Paths, ids and commands to copy stay whole. */
function wrapped(text: string, { isTTY, columns }: Stream): string {
  if (!isTTY || !(columns > 30)) return text;
  return text.replace(/^([\s◉◌◍◎↻]*?)([^\s◉◌◍◎↻].*)$/gm, (line, lead: string, rest: string) => {
    const width = lead.length - lead.lastIndexOf('\n') - 1;
    return line.length <= columns || rest.startsWith('$ ')
      ? line
      : lead +
          (rest.match(new RegExp(`\\S.{0,${Math.max(20, columns - width - 1)}}(?=\\s|$)|\\S+`, 'g')) ?? []).join(
            `\n${' '.repeat(width)}`,
          );
  });
}

export function print(rows: Row[], stream: Stream = process.stdout): void {
  if (rows.length) stream.write(`${rows.map((row) => render(row, stream)).join('\n')}\n`);
}

export const say = (tone: Tone, text: string): void => print([{ tone, text }]);

export const warn = (text: string): void => print([{ tone: 'warn', text }], process.stderr);

/** For text that another program will read: cleaned, but never wrapped. */
export const printRaw = (text: string): void => void process.stdout.write(scrub(plain(text)));

export function printJson(value: unknown): void {
  const json = JSON.stringify(value, (_, item) => (typeof item === 'string' ? scrub(plain(item)) : item), 2);
  process.stdout.write(`${json}\n`);
}

export function printError(message: string): void {
  const { red } = colours(process.stderr);
  process.stderr.write(
    `${render({ tone: 'plain', text: `error: ${message}` }, process.stderr).replace('error:', red('error:'))}\n`,
  );
}

export const isInteractive = (): boolean => Boolean(process.stdin.isTTY && process.stdout.isTTY);
