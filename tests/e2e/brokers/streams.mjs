// A RabbitMQ stream as `source_queue`. RabbitMQ 4 resumes it, and on RabbitMQ 3 subscribers hear of the gap.

import assert from 'node:assert/strict';

import { assertRefused, NOTICES, openSession, openSubscriber, range, startRelay, until } from '../lib/index.mjs';
import { broker, disruptiveScenario, onceAvailable, OPEN, scenario } from './stage.mjs';

const declareStream = ({ id, peer }, more) => peer.declare(`${id}.log`, { type: 'stream', topic: id, arguments: more });

async function send({ id, peer }, ...texts) {
  for (const text of texts) await peer.send({ topic: id, text });
}

async function subscribe(t, gateway, cursor) {
  const reader = await openSubscriber(t, gateway, NOTICES, { ack: true });
  const ext = cursor && { replay: { '/news': cursor } };
  reader.reply = await onceAvailable(() => reader.trySubscribe('/news', ext));
  return reader;
}

/** A gateway on a declared stream, and its reader. `during(work)` cuts its link, and resolves to `resumed`. */
async function follow(t, stage, route, settings) {
  const relay = await startRelay(t, broker);
  const routes = [{ channel: '/news', topic: stage.id, source_queue: `${stage.id}.log`, ...OPEN, ...route }];
  const gateway = await stage.start(routes, { main: { url: relay.url }, drain: '100ms', ...settings });
  const reader = await subscribe(t, gateway);
  const resumptions = () => reader.notices.filter(({ event }) => event === 'resumed');
  const during = async (work) => {
    const before = resumptions().length;
    relay.refusing = true;
    relay.cut();
    await work();
    relay.refusing = false;
    return until('the route to resume', () => resumptions()[before], { timeout: 60_000 });
  };
  return { gateway, reader, during };
}

const DURABLE = { persistence: 'durable', history: { messages: 10_000 } };
const lastCursor = (reader) => reader.deliveries.at(-1).ext.cursor;
const gapsOf = (reader) => reader.notices.filter(({ event, gap }) => event === 'gap' || gap);

function declareForRabbitMq4() {
  for (const persistence of ['none', 'memory', 'durable']) {
    scenario(`a stream resumes after a cut link with no gap and no repeat (${persistence})`, async (t, stage) => {
      await declareStream(stage);
      const { reader, during } = await follow(t, stage, { persistence });
      await stage.peer.burst({ topic: stage.id, from: 0, to: 49 });
      await reader.receive(50);
      await during(() => stage.peer.burst({ topic: stage.id, from: 50, to: 99 }));
      await during(() => {});
      await send(stage, '100');
      assert.deepEqual(await reader.receiveThrough('100'), range(101, String));
      assert.deepEqual(gapsOf(reader), []);
    });
  }

  for (const past of [[], ['old', 'older']]) {
    scenario(`a stream of ${past.length} messages resumes for a gateway that has had none`, async (t, stage) => {
      await declareStream(stage);
      await send(stage, ...past);
      const { gateway, reader, during } = await follow(t, stage, DURABLE);
      assert.ok(!(await during(() => {})).gap);
      await gateway.stop();
      await send(stage, 'one', 'two');
      const next = await subscribe(t, await gateway.start(), reader.reply.ext.cursor);
      assert.equal(next.reply.ext.recovered, true);
      assert.deepEqual(await next.receiveThrough('two'), ['one', 'two']);
    });
  }

  scenario('a stream resumes exactly after the gateway is killed in mid-flow', async (t, stage) => {
    await declareStream(stage);
    const { gateway, reader } = await follow(t, stage, DURABLE);
    const sending = stage.peer.burst({ topic: stage.id, from: 0, to: 2999 });
    await reader.receive(1);
    await gateway.stop('SIGKILL');
    await sending;
    const next = await subscribe(t, await gateway.start(), reader.reply.ext.cursor);
    assert.equal(next.reply.ext.recovered, true);
    assert.deepEqual(await next.receiveThrough('2999'), range(3000, String));
  });

  scenario('a stream resumes after messages that the route rejected', async (t, stage) => {
    await declareStream(stage);
    const { gateway, reader } = await follow(t, stage, { ...DURABLE, body: 'json' }, { limits: { message_size: '1KB' } });
    const dropped = () => gateway.metric('cometgw_dropped_total');
    await send(stage, '1', 'not JSON', `"${'x'.repeat(300_000)}"`);
    await reader.receive(1);
    await until('two rejections', async () => (await dropped()) === 2);
    await gateway.stop();
    await send(stage, '2');
    const next = await subscribe(t, await gateway.start(), lastCursor(reader));
    assert.equal(next.reply.ext.recovered, true);
    assert.deepEqual(await next.receiveThrough(2), [2]);
    assert.equal(await dropped(), 0);
  });

  scenario('a stream whose retention has removed the offset is a gap', async (t, stage) => {
    await declareStream(stage, { 'x-max-length-bytes': 2000, 'x-stream-max-segment-size-bytes': 1000 });
    const { gateway, reader, during } = await follow(t, stage, DURABLE);
    await send(stage, 'first');
    await reader.receive(1);
    const cursor = lastCursor(reader);
    const resumed = await during(() => send(stage, ...range(100, (n) => `${n} ${'x'.repeat(500)}`), 'last'));
    assert.equal(resumed.gap, true);
    assert.ok((await reader.receiveThrough('last')).length < 100);
    assert.equal((await subscribe(t, gateway, cursor)).reply.ext.recovered, false);
  });

  for (const count of [1, 5]) {
    scenario(`a stream that is declared anew, with ${count} for 3 messages, is a gap`, async (t, stage) => {
      await declareStream(stage);
      const { reader, during } = await follow(t, stage, DURABLE);
      const [old, anew] = [range(3, (n) => `old ${n}`), range(count, (n) => `new ${n}`)];
      await send(stage, ...old);
      await reader.receive(3);
      const resumed = await during(async () => {
        await stage.peer.channel.deleteQueue(`${stage.id}.log`);
        await declareStream(stage);
        // A channel that wrote to the old stream may hear of its end late, and confirm a message that it sent there.
        await send({ ...stage, peer: await broker.openPeer(t) }, ...anew);
      });
      assert.equal(resumed.gap, true);
      assert.deepEqual(await reader.receiveThrough(anew.at(-1)), [...old, ...anew]);
    });
  }

  scenario('a queue route refuses to read a stream, and may publish to it', async (t, stage) => {
    await declareStream(stage);
    const { gateway, reader } = await follow(t, stage, { persistence: 'none' });
    await gateway.reload({ routes: [...gateway.settings.routes, { channel: '/jobs', queue: `${stage.id}.log`, ...OPEN }] });
    const session = await openSession(t, gateway);
    assertRefused(await session.trySubscribe('/jobs'), 503);
    await gateway.waitForLog(/is a stream.*source_queue/);
    await session.publish('/jobs', 'job');
    assert.deepEqual(await reader.receive(1), ['job']);
    const { stdout } = await gateway.run('doctor');
    assert.match(stdout, /route \/news: can read/);
    assert.match(stdout, /route \/jobs: .*is a stream/);
  });

  disruptiveScenario('a stream resumes after a restart of the broker', async (t, stage) => {
    await declareStream(stage);
    const { reader, during } = await follow(t, stage, DURABLE);
    await send(stage, 'before');
    await reader.receive(1);
    const resumed = await during(async () => {
      await broker.restart('SIGTERM');
      // RabbitMQ 4.1 takes connections before a stream's bindings are back, and confirms what it routes nowhere.
      const peer = await broker.openPeer(t);
      let wasReturned;
      peer.channel.on('return', () => (wasReturned = true));
      await until('the broker to route to the stream', async () => {
        wasReturned = false;
        await peer.send({ topic: stage.id, text: 'meanwhile', mandatory: true });
        return !wasReturned;
      });
    });
    assert.ok(!resumed.gap);
    assert.deepEqual(await reader.receiveThrough('meanwhile'), ['before', 'meanwhile']);
  });
}

function declareForRabbitMq3() {
  scenario('a stream has a gap after a cut link, and a rejected message does not cut it', async (t, stage) => {
    await declareStream(stage);
    const { gateway, reader, during } = await follow(t, stage, { ...DURABLE, body: 'json' });
    await send(stage, '1', 'not JSON', '2');
    await reader.receiveThrough(2);
    await send(stage, '3');
    await reader.receiveThrough(3);
    assert.deepEqual(reader.notices, []);
    assert.equal((await during(() => send(stage, '4'))).gap, true);
    assert.equal((await subscribe(t, gateway, lastCursor(reader))).reply.ext.recovered, false);
  });

  scenario('a stream that was cut off before its first message has a gap at the next', async (t, stage) => {
    await declareStream(stage);
    const { reader, during } = await follow(t, stage, DURABLE);
    await during(() => send(stage, 'missed'));
    await send(stage, 'next');
    assert.deepEqual(await reader.receiveThrough('next'), ['next']);
    assert.equal(gapsOf(reader).length, 1);
  });
}

if (broker.dialect === 'rabbitmq4') declareForRabbitMq4();
if (broker.dialect === 'rabbitmq3') declareForRabbitMq3();
