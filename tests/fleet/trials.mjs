// The trials of ./run.

import { test } from 'node:test';

import { startBroker } from '../e2e/lib/broker.mjs';
import { fileScope } from '../e2e/lib/index.mjs';
import { tryMoves } from './moves.mjs';
import { tryTraffic } from './traffic.mjs';

const SIZES = {
  full: { moves: { pages: 3000, rounds: 20 }, traffic: { gateways: 10, clients: 1000, seconds: 20 } },
  small: { moves: { pages: 30, rounds: 3 }, traffic: { gateways: 3, clients: 100, seconds: 3 } },
};

const size = SIZES[process.env.SIZE];
const broker = await startBroker(fileScope(), process.env.BROKER ?? 'activemq');

test('moves', (t) => tryMoves(t, broker, size.moves));
test('traffic', (t) => tryTraffic(t, broker, size.traffic));
