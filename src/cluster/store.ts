import { createReadStream, createWriteStream } from 'node:fs';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { ReadableStream } from 'node:stream/web';
import { type ObjectStore, Objm } from '@nats-io/obj';
import { errors, type NatsConnection, nanos } from '@nats-io/transport-node';
import { KEPT_MS } from './work-queue.ts';

/** The server has come back without its files. */
export class NotStored extends Error {}

/** Whether the server may do it a moment later. It does not when it is full, say. */
export const isOutage = (error: unknown): boolean =>
  error instanceof errors.TimeoutError ||
  error instanceof errors.RequestError ||
  (error instanceof Error && /^(JetStreamNotEnabled|JetStreamError|StreamNotFoundError)$/.test(error.name));

const STALLED_MS = 10_000;

const bucketOf = (project: string) => `kelix-${project}`;

/** A project's jobs, results and packs on the server. It lasts one night. */
export class Store {
  readonly #bucket: ObjectStore;

  private constructor(bucket: ObjectStore) {
    this.#bucket = bucket;
  }

  static async create(connection: NatsConnection, project: string): Promise<Store> {
    return new Store(await new Objm(connection).create(bucketOf(project), { ttl: nanos(KEPT_MS) }));
  }

  static async open(connection: NatsConnection, project: string): Promise<Store> {
    return new Store(await new Objm(connection).open(bucketOf(project), false));
  }

  async has(name: string): Promise<boolean> {
    return (await this.#bucket.info(name)) !== null;
  }

  async putJson(name: string, value: object): Promise<void> {
    await this.#bucket.putBlob({ name }, Buffer.from(JSON.stringify(value)));
  }

  async putFile(name: string, path: string): Promise<void> {
    await this.#bucket.put({ name }, Readable.toWeb(createReadStream(path)) as globalThis.ReadableStream);
  }

  async getJson(name: string, signal?: AbortSignal): Promise<unknown> {
    return json(await this.#read(name, signal));
  }

  async getFile(name: string, path: string, signal?: AbortSignal): Promise<void> {
    await pipeline(await this.#read(name, signal), createWriteStream(path));
  }

  /** What cannot be deleted now goes with the store. */
  async delete(...names: string[]): Promise<void> {
    await Promise.allSettled(names.map((name) => this.#bucket.delete(name)));
  }

  async destroy(): Promise<void> {
    await this.#bucket.destroy();
  }

  async #read(name: string, signal?: AbortSignal): Promise<AsyncIterable<Uint8Array>> {
    const found = await this.#bucket.get(name);
    if (!found) throw new NotStored(`the server does not have ${name}`);
    // The stream fails with it too.
    found.error.catch(() => {});
    return untilStalled(Readable.fromWeb(found.data as ReadableStream, { signal }));
  }
}

/** A server that has lost the object neither goes on nor says so. */
async function* untilStalled(chunks: Readable): AsyncIterable<Uint8Array> {
  const timer = setTimeout(() => chunks.destroy(new errors.TimeoutError()), STALLED_MS);
  try {
    for await (const chunk of chunks) {
      timer.refresh();
      yield chunk;
    }
  } finally {
    clearTimeout(timer);
  }
}
