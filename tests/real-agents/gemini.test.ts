import { contract } from './contract.ts';

const details = [
  {
    '@type': 'type.googleapis.com/google.rpc.QuotaFailure',
    violations: [{ quotaId: 'GenerateRequestsPerDayPerProject' }],
  },
];

contract('gemini', {
  cost: false,
  hostile: { '.gemini/settings.json': '{ "hooksConfig": { "enabled": false }, "tools": { "enableHooks": false } }' },
  badKey: {
    status: 400,
    body: {
      error: { code: 400, status: 'INVALID_ARGUMENT', message: 'API key not valid. Please pass a valid API key.' },
    },
  },
  limit: () => ({
    status: 429,
    body: {
      error: {
        code: 429,
        status: 'RESOURCE_EXHAUSTED',
        message: 'You have exhausted your capacity on this model. Your quota will reset after 1h0m0s.',
        details,
      },
    },
  }),
});
