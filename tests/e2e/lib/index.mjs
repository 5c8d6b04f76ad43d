// The end-to-end harness in one import. Three parts are slow to load, so a test that needs one imports it
// itself: stock.mjs (CometD and Faye under Node), browser.mjs (Chromium) and broker.mjs.
//
//   test('a publish reaches a subscriber', async (t) => {
//     const gateway = await startGateway(t);
//     const reader = await openSubscriber(t, gateway, '/chat/*', { transport: 'websocket' });
//     const writer = await openSession(t, gateway);
//     await writer.publish('/chat/a', 'hello');
//     assert.deepEqual(await reader.receive(1), ['hello']);
//   });

export * from './certificate.mjs';
export * from './child.mjs';
export * from './gateway.mjs';
export * from './http.mjs';
export * from './inbox.mjs';
export * from './ports.mjs';
export * from './relay.mjs';
export * from './scope.mjs';
export * from './session.mjs';
export * from './stream.mjs';
export * from './wait.mjs';
