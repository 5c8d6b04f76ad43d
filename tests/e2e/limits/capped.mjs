// A cap on the gateway's memory. The cap on time is the harness's deadline for each reply.

import assert from 'node:assert/strict';
import fs from 'node:fs';

import { defer, startGateway } from '../lib/index.mjs';

const GROWTH_MAX_MB = 128;

function peakMegabytes({ pid }) {
  return Number(/^VmHWM:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

/** `startGateway`, and the scope fails if the gateway's peak memory grows past the cap. */
export async function startCapped(scope, settings) {
  // By default, AddressSanitizer alone keeps 256 MB of what was freed.
  const env = { ASAN_OPTIONS: `${process.env.ASAN_OPTIONS ?? ''}:quarantine_size_mb=8` };
  const gateway = await startGateway(scope, settings, { env });
  const before = peakMegabytes(gateway);
  defer(scope, () => {
    const growth = peakMegabytes(gateway) - before;
    assert.ok(growth < GROWTH_MAX_MB, `the gateway grew by ${Math.round(growth)} MB`);
  });
  return gateway;
}
