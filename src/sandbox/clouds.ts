import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Account } from './account.ts';

const AWS_KEYS = ['AWS_BEARER_TOKEN_BEDROCK', 'AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'];

/** An agent that reaches its model through a cloud needs that cloud's credentials, and no other agent does. */
export function withClouds(account: Account, uses: { bedrock?: unknown; vertex?: unknown }): Account {
  const keyFile = process.env.GOOGLE_APPLICATION_CREDENTIALS;
  const clouds = [
    uses.bedrock ? { keys: AWS_KEYS, logins: [join(homedir(), '.aws')] } : [],
    uses.vertex
      ? {
          keys: ['GOOGLE_APPLICATION_CREDENTIALS'],
          logins: [join(homedir(), '.config/gcloud'), ...(keyFile ? [keyFile] : [])],
        }
      : [],
  ].flat();
  return {
    ...account,
    keys: [...account.keys, ...clouds.flatMap(({ keys }) => keys)],
    logins: [...account.logins, ...clouds.flatMap(({ logins }) => logins)],
  };
}

export const isOn = (value: unknown): boolean => /^(1|true|yes|on)$/i.test(String(value));
