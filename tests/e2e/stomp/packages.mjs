// Where the stock STOMP clients are.

import { outputOf, ROOT } from '../lib/index.mjs';

export const PACKAGES = (await outputOf('bash', ['tests/e2e/stomp/setup.sh'], { cwd: ROOT, timeout: 300_000 })).trim();
