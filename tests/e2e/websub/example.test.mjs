import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startExample } from '../examples/example.mjs';
import { HOST, openSession, openSubscriber, request, until } from '../lib/index.mjs';

test('in examples/websub, a publish leaves by the hub and comes back by the feed', async (t) => {
  const origin = `http://${HOST}:${(await startExample(t, 'websub/run')).port}`;
  const gateway = { url: `${origin}/cometd` };
  const [inbox, writer] = [await openSubscriber(t, gateway, '/inbox'), await openSession(t, gateway)];
  // What is published before the feed has subscribed stays behind.
  const hasComeBack = () => writer.publish('/news', { title: 'Hello' }).then(() => inbox.deliveries.length);
  await until('a message in the inbox', hasComeBack, { timeout: 60_000, interval: 200 });
  assert.deepEqual(inbox.data()[0], { title: 'Hello' });
  assert.equal((await request(`${origin}/websub/topics/news`)).text, '{"title":"Hello"}');
});
