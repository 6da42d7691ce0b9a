import { chromium } from 'playwright-core';
import { findExecutable } from '../src/util/files.ts';

/** The system's Chromium, kept off the network. */
export const openBrowser = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM ?? findExecutable('chromium'),
    args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND'],
  });
