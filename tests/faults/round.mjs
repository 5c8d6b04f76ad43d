// The fault test alone, on the broker that BROKER and BROKER_FORM name.

import { test } from 'node:test';

import '../e2e/brokers/faults.mjs';
import { scenarios } from '../e2e/brokers/stage.mjs';

for (const { name, run } of scenarios.alone) test(name, run);
