import { defineConfig } from 'vitest/config';

const TAGS = [{ name: 'long', description: 'Takes more than about six seconds, and is left to `npm run test:long`.' }];

const project = (name: string, include: string, exclude: string[] = []) => ({
  test: { name, include: [include], exclude, tags: TAGS, testTimeout: 120_000, hookTimeout: 60_000, maxConcurrency: 2 },
});

export default defineConfig({
  test: {
    globalSetup: 'tests/support/build.ts',
    maxWorkers: 3,
    projects: [
      project('core', 'tests/**/*.test.ts', ['tests/real-agents/**', 'tests/system/**', 'tests/installs/**']),
      // The real agent CLIs, against a scripted model.
      project('agents', 'tests/real-agents/*.test.ts'),
      // What needs more than Node and git: bubblewrap, Chromium, PostgreSQL, Gitea, NATS.
      project('system', 'tests/system/**/*.test.ts'),
      // Installing Kelix, and projects whose setup reaches the npm registry.
      project('installs', 'tests/installs/*.test.ts'),
    ],
  },
});
