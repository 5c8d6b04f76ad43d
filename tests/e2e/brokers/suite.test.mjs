// One suite for every broker: `BROKER=artemis node tests/e2e/brokers/suite.test.mjs`. Where brokers differ in what
// they can do, each is given the scenario that shows what happens on it.

import { describe, it } from 'node:test';

import { broker, scenarios } from './stage.mjs';

// Scenarios that wait for a time-out come first, so that the rest run meanwhile.
import './outages.mjs';
import './rabbitmq.mjs';
import './links.mjs';
import './connecting.mjs';
import './topics.mjs';
import './moves.mjs';
import './fleet.mjs';
import './bursts.mjs';
import './bodies.mjs';
import './encodings.mjs';
import './jms-headers.mjs';
import './queues.mjs';
import './attempts.mjs';
import './durable.mjs';
import './durable-selector.mjs';
import './streams.mjs';
import './services.mjs';
import './http.mjs';
import './events.mjs';
import './doctor.mjs';
import './faults.mjs';

describe(broker.name, { concurrency: 4 }, () => {
  for (const { name, run } of scenarios.together) it(name, run);
});

describe(`${broker.name}, disrupted`, () => {
  for (const { name, run } of scenarios.alone) it(name, run);
});
