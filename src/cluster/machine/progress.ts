import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Usage } from '../../state/ledger.ts';
import { pause } from '../../util/async.ts';
import { filesUnder } from '../../util/files.ts';
import type { LogPart } from '../protocol.ts';
import type { Link } from './link.ts';

const EVERY_MS = 250;
const PART_BYTES = 256 * 1024;

/** Keeps the coordinator told of a job, and of what its logs gain. The replies are how the job hears of a stop. */
export class Progress {
  readonly news: { doing?: string; warning?: string; usage?: Usage } = {};
  readonly #link: Link;
  readonly #logFolder: string;
  readonly #sent = new Map<string, number>();

  constructor(link: Link, logFolder: string) {
    this.#link = link;
    this.#logFolder = logFolder;
  }

  /** Until the link closes. */
  async keepTelling(): Promise<void> {
    const { dropped } = this.#link;
    while (!dropped.aborted) {
      await this.#tell();
      if (!this.#nextPart()) await pause(EVERY_MS, dropped);
    }
  }

  /** A part that is sent twice counts once, so this may run beside `keepTelling`. */
  async flush(): Promise<void> {
    while (!this.#link.dropped.aborted) if ((await this.#tell()) && !this.#nextPart()) return;
  }

  /** One try, since the server may come back from a restart with a lower limit. */
  async #tell(): Promise<boolean> {
    const log = this.#nextPart();
    const reply = await this.#link.tell({ type: 'progress', ...this.news, log });
    if (reply && log) this.#sent.set(log.name, log.offset + Buffer.byteLength(log.base64, 'base64'));
    if (!reply) await pause(EVERY_MS, this.#link.dropped);
    return reply !== undefined;
  }

  #nextPart(): LogPart | undefined {
    for (const name of filesUnder(this.#logFolder, '.')) {
      const [path, offset] = [join(this.#logFolder, name), this.#sent.get(name) ?? 0];
      const room = this.#link.roomBeside({ type: 'progress', ...this.news, log: { name, offset, base64: '' } });
      const part = Buffer.alloc(Math.min(statSync(path).size - offset, PART_BYTES, 3 * Math.floor(room / 4)));
      if (part.length === 0) continue;
      const file = openSync(path, 'r');
      readSync(file, part, 0, part.length, offset);
      closeSync(file);
      return { name, offset, base64: part.toString('base64') };
    }
    return undefined;
  }
}
