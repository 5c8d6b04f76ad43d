// What script.mjs must see through the gateway.

import { BYTES, GZIPPED, JSON_TEXT } from './script.mjs';

const asBytesMessage = { base64: Buffer.from(JSON_TEXT).toString('base64') };

/** `isJms` is false for RabbitMQ. */
export const expectedOn = ({ isJms }) => ({
  'bodies from a page': ['plain', 'Zürich 😀', '', JSON_TEXT, '"quoted"', '12.50', 'no length', JSON_TEXT, '<a/>'],
  'binary bodies': [
    [BYTES.toString('hex'), ''],
    [GZIPPED.toString('hex'), 'gzip'],
    [BYTES.toString('hex'), ''],
  ],
  'content types': ['application/json', 'text/plain;charset=UTF-8', 'application/x-protobuf'],
  'bodies from an application': ['Zürich 😀', JSON_TEXT, 'bytes', ''],
  'bodies to an application': [isJms ? asBytesMessage : JSON_TEXT, JSON_TEXT],
  'a typed text to an application': [JSON_TEXT],
  headers: [true, 'a:b\nc\\d é', 'c-1', 'quote', true],
  wildcards: [['.a'], ['', '.a', '.b.y', '.b.x', '.a.x'], ['.b.x', '.a.x'], ['.a.x']],
  'two subscriptions, and an unsubscribe': [['both'], ['both', 'one', 'end']],
  'ack:auto': [],
  'ack:client': ['c again'],
  'ack:client-individual': ['a again', 'c again'],
  NACK: ['a', 'a again'],
  'NACK with requeue:false': ['a'],
  prefetch: [
    ['a', 'b'],
    ['c', 'd'],
  ],
  'request and reply': [['answer 1 to ACME', 'q-7', isJms ? 'sub-0' : '/temp-queue/mine']],
});

/** Where a broker's own port gives something else. docs/stomp.md has each. */
export const OWN_PORT = {
  activemq: {
    without: ['binary bodies'],
    differs: { NACK: ['a'], 'a typed text to an application': [asBytesMessage] },
  },
  rabbitmq4: {},
};
