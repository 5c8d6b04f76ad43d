// Durable routes with a selector. Classic empties such a subscription if it is looked up by its name.

import assert from 'node:assert/strict';

import { NOTICES, openSubscriber, startRelay } from '../lib/index.mjs';
import { replayFrom } from './durable.mjs';
import { broker, scenario } from './stage.mjs';

/** A running gateway whose route selects the region EU, and the cursor of a first message. */
async function selecting(t, { id, peer, start, durableRoute }, settings) {
  const route = { ...(await durableRoute(id)), selector: "region = 'EU'" };
  const gateway = await start([route], { instance: id, ...settings });
  const send = (text, region = 'EU') => peer.send({ topic: id, text, properties: { region } });
  const reader = await openSubscriber(t, gateway, [NOTICES, '/news']);
  await send('first');
  await reader.receive(1);
  return { route, gateway, send, reader, cursor: reader.deliveries[0].ext.cursor };
}

/** A repeat of the first message is allowed, since a fault may have cut off its settlement. */
const throughLast = async (reader) => (await reader.receiveThrough('last')).filter((text) => text !== 'first');

if (broker.isJms) {
  scenario('a durable route with a selector keeps its backlog over restarts, and doctor', async (t, stage) => {
    const { gateway, send, cursor } = await selecting(t, stage);
    for (const text of ['one', 'two']) {
      await gateway.stop();
      await send(text);
      await send('elsewhere', 'US');
      assert.match((await gateway.run('doctor')).output, /can read/);
      await gateway.start();
    }
    const reader = await replayFrom(t, gateway, cursor);
    await send('last');
    assert.deepEqual([...new Set(await throughLast(reader))], ['one', 'two', 'last']);
    assert.equal(reader.reply.ext.recovered, true);
  });

  scenario('a durable route with a selector keeps its backlog over an outage', async (t, stage) => {
    const relay = await startRelay(t, broker);
    const { send, reader } = await selecting(t, stage, { main: { url: relay.url } });
    relay.refusing = true;
    relay.cut();
    await reader.notice('interrupted');
    await send('meanwhile');
    relay.refusing = false;
    assert.ok(!(await reader.notice('resumed')).gap);
    await send('last');
    assert.deepEqual(await throughLast(reader), ['meanwhile', 'last']);
  });

  for (const [change, selector] of Object.entries({ changed: "region = 'US'", removed: undefined })) {
    scenario(`a selector that is ${change} is reported as a gap`, async (t, stage) => {
      const { route, gateway, send, cursor } = await selecting(t, stage);
      await gateway.restart({ routes: [{ ...route, selector }] });
      const reader = await replayFrom(t, gateway, cursor);
      assert.equal(reader.reply.ext.recovered, false);
      await send('last', 'US');
      await reader.receiveThrough('last');
    });
  }

  scenario('a subscription with a selector that was deleted is reported as a gap', async (t, stage) => {
    const { gateway, send, cursor } = await selecting(t, stage);
    await gateway.stop();
    assert.match((await gateway.run('forget', '--instance', stage.id, '/news')).output, /deleted/);
    await send('nobody keeps this');
    await gateway.start();
    const reader = await replayFrom(t, gateway, cursor);
    assert.equal(reader.reply.ext.recovered, false);
    await send('last');
    assert.deepEqual(await throughLast(reader), ['last']);
  });
}
