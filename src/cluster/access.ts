import { existsSync, statSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { join } from 'node:path';
import {
  type ConnectionOptions,
  connect,
  credsAuthenticator,
  errors,
  type NatsConnection,
} from '@nats-io/transport-node';
import { CLUSTER_VARIABLE } from '../secrets/secrets.ts';
import { KelixError, messageOf } from '../util/errors.ts';
import { MB, readText } from '../util/files.ts';
import { oneLine } from '../util/text.ts';
import { LEAST_PAYLOAD } from './protocol.ts';

/** How to reach the server. The two paths are full ones. */
export interface Access {
  url: string;
  credentials?: string;
  ca?: string;
  insecure: boolean;
  /** How the owner spells one of these settings: as a key, or as a flag. */
  spell: (setting: 'credentials' | 'ca' | 'insecure') => string;
}

const START = 'Start it with `nats-server -js`';

/** A check's verdict is trusted, so beyond this machine nobody may listen in or take part unasked. */
export async function connectTo(access: Access): Promise<NatsConnection> {
  const { url, ca, insecure, spell } = access;
  const { protocol, hostname, host } = addressOf(access);
  const login = loginOf(access);
  if (ca && !existsSync(ca)) throw new KelixError(`${ca} does not exist. Correct ${spell('ca')}.`);
  // Without `host`, the certificate of an IP address is compared with "localhost".
  const tls = ca || protocol === 'tls:' ? { caFile: ca, host: hostname.replace(/^\[|\]$/g, '') } : undefined;
  const mustBeSafe = !insecure && !isLoopback(hostname);
  const wayOut = `On a network that you trust entirely, ${spell('insecure')} goes without.`;
  const lacking = [
    ...(login ? [] : [`credentials (${spell('credentials')} or ${CLUSTER_VARIABLE})`]),
    ...(tls ? [] : [`TLS (a tls:// address, with ${spell('ca')} for a certificate of your own)`]),
  ];
  if (mustBeSafe && lacking.length)
    throw new KelixError(`${url} is not on loopback, so it needs ${lacking.join(' and ')}. ${wayOut}`);
  const patience = { maxReconnectAttempts: -1, reconnectTimeWait: 500, pingInterval: 10_000, timeout: 10_000 };
  const connection = await connect({ servers: host, ...login, tls, ...patience, ignoreClusterUpdates: true }).catch(
    (error) => {
      throw new KelixError(explain(error, access));
    },
  );
  const { auth_required: asksForLogin, jetstream, max_payload: payload = LEAST_PAYLOAD } = connection.info ?? {};
  if (payload < LEAST_PAYLOAD) {
    await connection.close();
    throw new KelixError(
      `the server at ${url} takes messages of only ${payload} bytes. Set its max_payload to ${LEAST_PAYLOAD} or more.`,
    );
  }
  if (jetstream && (asksForLogin || !mustBeSafe)) return connection;
  await connection.close();
  throw new KelixError(
    jetstream
      ? `the server at ${url} lets anyone in. Have it ask for credentials. ${wayOut}`
      : `the server at ${url} runs without JetStream. ${START}.`,
  );
}

function addressOf({ url, spell }: Access): URL {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  if (url.includes('@'))
    throw new KelixError(
      `the cluster's address holds credentials, where agents could read them. Move them to ${spell('credentials')} or ${CLUSTER_VARIABLE}.`,
    );
  if (!address?.hostname || !/^(nats|tls):$/.test(address.protocol))
    throw new KelixError(
      `"${url}" is not the address of a NATS server. Write it as nats://host:4222 or tls://host:4222.`,
    );
  return address;
}

const isLoopback = (host: string): boolean =>
  host === 'localhost' || host === '[::1]' || (isIPv4(host) && host.startsWith('127.'));

/** A token, `user:password`, or the text of a NATS .creds file. */
function loginOf({ credentials, spell }: Access): ConnectionOptions | undefined {
  // A folder is hidden whole, with the server's own files in it.
  const isFolder = credentials && statSync(credentials, { throwIfNoEntry: false })?.isDirectory();
  const file = isFolder ? join(credentials, 'token') : credentials;
  const text = (file ? readText(file, MB)?.text : process.env[CLUSTER_VARIABLE])?.trim();
  if (file && !text) throw new KelixError(`${file} is missing or empty. Correct ${spell('credentials')}.`);
  if (!text) return undefined;
  if (text.includes('BEGIN NATS USER JWT'))
    return { authenticator: credsAuthenticator(Buffer.from(`${text.replaceAll('\r', '')}\n`)) };
  const [, user, pass] = /^([^:]+):(.+)$/.exec(text) ?? [];
  return user ? { user, pass } : { token: text };
}

function explain(error: unknown, { url, spell }: Access): string {
  const said = oneLine(messageOf(error), 200);
  if (error instanceof errors.AuthorizationError)
    return `the server at ${url} does not let Kelix in. Give the right credentials in ${spell('credentials')} or ${CLUSTER_VARIABLE}.`;
  if (said === 'unable to parse credentials')
    return `the NATS credentials in ${spell('credentials')} or ${CLUSTER_VARIABLE} are not whole. Copy the .creds file again.`;
  if (/cert|tls|ssl/i.test(said))
    return `TLS with ${url} failed (${said}). The server needs a certificate for that name, and ${spell('ca')} the one that signed it.`;
  return `no NATS server answers at ${url} (${said}). ${START}, or correct the address.`;
}
