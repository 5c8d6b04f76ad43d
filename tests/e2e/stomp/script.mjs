// What a page might do with stomp.js, and what it sees. It knows only a URL and credentials, so it runs unchanged
// against a broker and against the gateway. `peer` is a native application on the broker's other side.

import { createRequire } from 'node:module';
import { gzipSync } from 'node:zlib';

import WebSocket from 'ws';

import { defer, until, within } from '../lib/index.mjs';
import { PACKAGES } from './packages.mjs';

const { Client } = createRequire(import.meta.url)(`${PACKAGES}/@stomp/stompjs/bundles/stomp.umd.js`);

export const BYTES = Buffer.from([0, 1, 2, 0xfe, 0xff, 0, 10]);
export const JSON_TEXT = '{ "price": 1.50,\n  "big": 12345678901234567890 }';
export const GZIPPED = gzipSync(JSON_TEXT);

/** The routes that let the gateway serve the script. Each address starts with `id`. */
export function routesFor(id) {
  const open = { subscribe: 'anyone', publish: 'anyone' };
  const names = ['note', 'JMSCorrelationID', 'JMSType'];
  return [
    { channel: '/topics/**', topic: `${id}.T.**`, headers: { to_client: names, to_broker: names }, ...open },
    { channel: '/queues/{name}', queue: `${id}.Q.{name}`, ...open },
    { channel: '/service/quote', queue: `${id}.quotes`, reply: { timeout: '60s' }, publish: 'anyone' },
  ];
}

class Page {
  #receipts = 0;
  errors = [];

  constructor(client) {
    this.client = client;
    client.onStompError = (frame) => this.errors.push(frame.headers.message);
  }

  /** Calls `send` with a receipt header, and waits for the receipt. */
  confirmed(send) {
    const receipt = `r${++this.#receipts}`;
    const seen = new Promise((resolve) => this.client.watchForReceipt(receipt, resolve));
    send({ receipt });
    return within(() => `a receipt; the errors: ${this.errors}`, seen);
  }

  async subscribe(destination, headers) {
    const messages = [];
    await this.confirmed((receipt) => {
      messages.subscription = this.client.subscribe(destination, (each) => messages.push(each), {
        ...headers,
        ...receipt,
      });
    });
    return messages;
  }

  async send(destination, ...frames) {
    for (const frame of frames) {
      const parts = typeof frame === 'string' ? { body: frame } : frame;
      await this.confirmed((receipt) =>
        this.client.publish({ destination, ...parts, headers: { ...parts.headers, ...receipt } }),
      );
    }
  }

  leave() {
    return this.client.deactivate();
  }
}

const bodies = (messages) => messages.map(({ body }) => body);
const marked = (messages) =>
  messages.map(({ body, headers }) => (headers.redelivered === 'true' ? `${body} again` : body));
const hex = ({ binaryBody }) => Buffer.from(binaryBody).toString('hex');

async function count(messages, wanted) {
  await until(
    () => `${wanted} messages; has ${bodies(messages)}`,
    () => messages.length >= wanted,
  );
  return messages;
}

/** The messages before the one that says "end". */
async function beforeEnd(messages) {
  await until(
    () => `the end; has ${bodies(messages)}`,
    () => bodies(messages).includes('end'),
  );
  return messages.filter(({ body }) => body !== 'end');
}

/** Leaves three jobs with a page that runs `work` on them, and resolves to what the next page gets. */
async function leftOver({ open, queue }, ack, work) {
  const first = await open();
  await first.send(queue, 'a', 'b', 'c');
  await work(first, await count(await first.subscribe(queue, { ack }), 3));
  await first.leave();
  const next = await open();
  const jobs = await next.subscribe(queue, { ack: 'client-individual' });
  await next.send(queue, 'end');
  return marked(await beforeEnd(jobs));
}

/** Resolves to what a page gets after it has refused a job. */
async function afterNack({ open, queue }, headers) {
  const page = await open();
  const jobs = await page.subscribe(queue, {
    ack: 'client-individual',
    'activemq.prefetchSize': 1,
    'prefetch-count': 1,
  });
  await page.send(queue, 'a');
  await count(jobs, 1);
  await page.confirmed((receipt) => jobs[0].nack({ ...headers, ...receipt }));
  await page.send(queue, 'end');
  for (let n = 1; (await count(jobs, n + 1))[n].body !== 'end'; n++) jobs[n].ack();
  return marked(await beforeEnd(jobs));
}

/** Each gets `{open, peer, topic, queue, id, anyLevels}`, with a topic and a queue of its own, and resolves to what it saw. */
export const STEPS = {
  async 'bodies from a page'({ open, topic }) {
    const page = await open();
    const messages = await page.subscribe(topic);
    const typed = (type, parts) => ({ ...parts, headers: { 'content-type': type } });
    await page.send(
      topic,
      ...['plain', 'Zürich 😀', '', JSON_TEXT, '"quoted"', '12.50'],
      { body: 'no length', skipContentLengthHeader: true },
      typed('application/json', { body: JSON_TEXT }),
      typed('text/xml', { body: '<a/>' }),
      'end',
    );
    return bodies(await beforeEnd(messages));
  },

  async 'binary bodies'({ open, peer, topic }) {
    const page = await open();
    const messages = await page.subscribe(topic);
    const gzip = { 'content-type': 'application/octet-stream', 'content-encoding': 'gzip' };
    await page.send(topic, { binaryBody: BYTES }, { binaryBody: GZIPPED, headers: gzip });
    await peer.send({ topic: topic.replace('/topic/', ''), bytes: BYTES });
    return (await count(messages, 3)).map((message) => [hex(message), message.headers['content-encoding'] ?? '']);
  },

  async 'content types'({ open, topic }) {
    const page = await open();
    const messages = await page.subscribe(topic);
    const types = ['application/json', 'text/plain;charset=UTF-8', 'application/x-protobuf'];
    await page.send(topic, ...types.map((type) => ({ body: '{}', headers: { 'content-type': type } })));
    return (await count(messages, types.length)).map(({ headers }) => headers['content-type']);
  },

  async 'bodies from an application'({ open, peer, topic }) {
    const messages = await (await open()).subscribe(topic);
    for (const body of [
      { text: 'Zürich 😀' },
      { text: JSON_TEXT },
      { bytes: Buffer.from('bytes') },
      { text: '' },
      { text: 'end' },
    ])
      await peer.send({ topic: topic.replace('/topic/', ''), ...body });
    return bodies(await beforeEnd(messages));
  },

  async 'bodies to an application'({ open, peer, queue }) {
    const inbox = await peer.listen({ queue: queue.replace('/queue/', '') });
    await (await open()).send(queue, JSON_TEXT, { body: JSON_TEXT, skipContentLengthHeader: true });
    return inbox.receive(2);
  },

  async 'a typed text to an application'({ open, peer, queue }) {
    const inbox = await peer.listen({ queue: queue.replace('/queue/', '') });
    await (await open()).send(queue, { body: JSON_TEXT, headers: { 'content-type': 'application/json' } });
    return inbox.receive(1);
  },

  async headers({ open, topic }) {
    const page = await open();
    const messages = await page.subscribe(topic);
    await page.send(topic, { body: 'x', headers: { note: 'a:b\nc\\d é', 'correlation-id': 'c-1', type: 'quote' } });
    const [{ headers }] = await count(messages, 1);
    return [
      headers.destination === topic,
      headers.note,
      headers['correlation-id'],
      headers.type,
      'message-id' in headers,
    ];
  },

  async wildcards({ open, topic, anyLevels }) {
    const page = await open();
    const lists = [];
    for (const pattern of ['*', anyLevels, '*.x', 'a.x']) lists.push(await page.subscribe(`${topic}.${pattern}`));
    for (const rest of ['', '.a', '.b.y', '.b.x', '.a.x']) await page.send(topic + rest, rest);
    await Promise.all([1, 5, 2, 1].map((wanted, index) => count(lists[index], wanted)));
    return lists.map((list) => list.map(({ headers }) => headers.destination.replace(topic, '')));
  },

  async 'two subscriptions, and an unsubscribe'({ open, topic }) {
    const page = await open();
    const lists = [await page.subscribe(topic), await page.subscribe(topic)];
    await page.send(topic, 'both');
    await Promise.all(lists.map((list) => count(list, 1)));
    await page.confirmed((receipt) => lists[0].subscription.unsubscribe(receipt));
    await page.send(topic, 'one', 'end');
    await beforeEnd(lists[1]);
    return lists.map(bodies);
  },

  'ack:auto': (given) => leftOver(given, 'auto', () => {}),
  'ack:client': (given) => leftOver(given, 'client', (page, jobs) => page.confirmed((receipt) => jobs[1].ack(receipt))),
  'ack:client-individual': (given) =>
    leftOver(given, 'client-individual', (page, jobs) => page.confirmed((receipt) => jobs[1].ack(receipt))),
  NACK: (given) => afterNack(given),
  'NACK with requeue:false': (given) => afterNack(given, { requeue: 'false' }),

  async prefetch({ open, queue }) {
    const [slow, other] = [await open(), await open()];
    const held = await slow.subscribe(queue, {
      ack: 'client-individual',
      'activemq.prefetchSize': 2,
      'prefetch-count': 2,
    });
    await slow.send(queue, 'a', 'b', 'c', 'd', 'end');
    await count(held, 2);
    const rest = await beforeEnd(await other.subscribe(queue));
    return [bodies(held), bodies(rest)];
  },

  async 'request and reply'({ open, peer, id, anyLevels }) {
    await peer.answer(`${id}.quotes`);
    const page = await open();
    // Classic wants a subscription to the temporary queue, and RabbitMQ forbids one.
    const replies = anyLevels === '>' ? await page.subscribe('/temp-queue/mine') : [];
    page.client.onUnhandledMessage = (message) => replies.push(message);
    const headers = { 'reply-to': '/temp-queue/mine', 'correlation-id': 'q-7' };
    await page.send(`/queue/${id}.quotes`, { body: 'ACME', headers, skipContentLengthHeader: true });
    return (await count(replies, 1)).map(({ body, headers: got }) => [body, got['correlation-id'], got.subscription]);
  },
};

/** Resolves to what each step saw, by its name. `anyLevels` is the broker's wildcard: `>` or `#`.
 * The steps that `without` names are left out. */
export async function runScript(scope, { url, connectHeaders, peer, id, anyLevels, without = [] }) {
  async function open() {
    const webSocketFactory = () => new WebSocket(url, ['v12.stomp', 'v11.stomp', 'v10.stomp']);
    const page = new Page(new Client({ webSocketFactory, connectHeaders, reconnectDelay: 0 }));
    defer(scope, () => page.client.deactivate({ force: true }));
    page.client.activate();
    await until(
      () => `CONNECTED; the errors: ${page.errors}`,
      () => page.client.connected,
    );
    return page;
  }

  await peer.declare(`${id}.quotes`);
  const seen = {};
  for (const [index, [name, step]] of Object.entries(STEPS).entries()) {
    if (without.includes(name)) continue;
    await peer.declare(`${id}.Q.${index}`);
    const given = { open, peer, id, anyLevels, topic: `/topic/${id}.T.${index}`, queue: `/queue/${id}.Q.${index}` };
    seen[name] = await step(given).catch((failure) => failure);
  }
  return seen;
}
