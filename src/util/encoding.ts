import { isUtf8 } from 'node:buffer';

export type Encoding = 'utf8' | 'utf16le' | 'utf16be' | 'windows-1252';

/** A byte order mark stays in `text`, so that encoding gives back the same bytes. */
export interface Text {
  text: string;
  encoding: Encoding;
}

// What Windows puts at 0x80 to 0x9f. Node's own decoder treats that range as Latin-1 in some versions.
const WINDOWS = '€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ';

export function decode(bytes: Buffer): Text {
  const encoding = detect(bytes);
  if (encoding === 'utf16be') return { encoding, text: Buffer.from(bytes).swap16().toString('utf16le') };
  if (encoding !== 'windows-1252') return { encoding, text: bytes.toString(encoding) };
  return {
    encoding,
    text: bytes.toString('latin1').replace(/[\x80-\x9f]/g, (c) => WINDOWS.charAt(c.charCodeAt(0) - 0x80)),
  };
}

export function encode({ text, encoding }: Text): Buffer {
  if (encoding === 'utf16be') return Buffer.from(text, 'utf16le').swap16();
  if (encoding !== 'windows-1252') return Buffer.from(text, encoding);
  const narrow = (c: string) => (WINDOWS.includes(c) ? String.fromCharCode(0x80 + WINDOWS.indexOf(c)) : '?');
  return Buffer.from(text.replace(/[\u0100-\uffff]/g, narrow), 'latin1');
}

function detect(bytes: Buffer): Encoding {
  if (bytes.length >= 2 && bytes.length % 2 === 0) {
    if ((bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] !== 0 && bytes[1] === 0)) return 'utf16le';
    if ((bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[1] !== 0)) return 'utf16be';
  }
  return isUtf8(bytes) ? 'utf8' : 'windows-1252';
}

/** Without a byte order mark, and with plain line ends. */
export const normalised = (text: string): string => text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
