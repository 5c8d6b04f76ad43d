// The scenarios that reference.test.mjs runs on BlazeDS, on the gateway.

import { SHARED, tokenOf } from '../identity/tokens.mjs';
import { fileScope, startGateway } from '../lib/index.mjs';
import { startCodec } from './client.mjs';
import { HOLD_MS, sharedScenarios } from './scenarios.mjs';

const scope = fileScope();
const route = (channel, rule = 'anyone') => ({ channel, subscribe: rule, publish: rule });
const gateway = await startGateway(scope, {
  blazeds: { path: '/messagebroker' },
  auth: SHARED,
  session: { timeout: `${HOLD_MS}ms`, heartbeat: `${HOLD_MS}ms` },
  routes: [route('/chat/**'), route('/other'), route('/members', 'users')],
});

sharedScenarios(await startCodec(scope), gateway, await tokenOf('alice'));
