import { contract } from './contract.ts';

contract('codex', {
  cost: false,
  hostile: { '.codex/config.toml': '[features]\nhooks = false\n' },
  badKey: { status: 401, body: { error: { code: 'invalid_api_key', message: 'Incorrect API key provided' } } },
  limit: (resets) => ({
    status: 429,
    body: { error: { type: 'usage_limit_reached', plan_type: 'plus', resets_at: resets } },
  }),
});
