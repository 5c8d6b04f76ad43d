// The shared scenarios on real BlazeDS.

import { fileScope } from '../lib/index.mjs';
import { startBlazeDs } from './blazeds.mjs';
import { startCodec } from './client.mjs';
import { HOLD_MS, sharedScenarios } from './scenarios.mjs';

const scope = fileScope();
const destinations = { chat: {}, other: {}, members: { users: true } };

sharedScenarios(await startCodec(scope), await startBlazeDs(scope, { destinations, holdMs: HOLD_MS }), 'secret');
