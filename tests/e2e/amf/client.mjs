// A Flex client whose every byte of AMF is written and read by BlazeDS's own classes. java/Forms.java describes its values.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import readline from 'node:readline';

import { defer, inBackground, openRequest, request, until, within } from '../lib/index.mjs';
import { javaOptions } from './blazeds.mjs';

export const OPERATION = { subscribe: 0, unsubscribe: 1, poll: 2, sync: 4, ping: 5, login: 8, logout: 9, invalidate: 10, multiSubscribe: 11, disconnect: 12 };

const FORM = { 'Content-Type': 'application/x-www-form-urlencoded' };

/** Resolves to a function that gives java/Codec.java an order, and resolves to its answer. */
export async function startCodec(scope) {
  const args = ['--pdeathsig', 'KILL', '--', 'java', await javaOptions(), 'Codec'];
  const child = spawn('setpriv', args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const lines = readline.createInterface(child.stdout)[Symbol.asyncIterator]();
  defer(scope, () => child.kill('SIGKILL'));
  return async (order) => {
    child.stdin.write(`${JSON.stringify(order)}\n`);
    const { done, failed } = JSON.parse((await within('the codec', lines.next(), { timeout: 120_000 })).value);
    if (failed) throw new Error(`BlazeDS's classes fail with ${failed} on ${JSON.stringify(order).slice(0, 2000)}`);
    return done;
  };
}

export class FlexClient {
  /** The DSId. */
  id = 'nil';
  /** What polls or the stream have brought, and `receive` has not taken. */
  pushed = [];
  /** Once it is open: `{ack, heartbeats, ended}`, where `ended` resolves to whether the last frame came. */
  stream;
  #cookie = {};
  #scope;
  #codec;

  /** With `small` it offers, and sends, the small forms. */
  constructor(scope, codec, server, endpoint, { small = false } = {}) {
    this.#scope = scope;
    this.#codec = codec;
    Object.assign(this, { endpoint, small, url: `${server.origin}/messagebroker/${endpoint}` });
  }

  /** The class that an acknowledgement or a delivery must have. */
  classOf = (name) => (this.small ? `${name}Ext` : name);

  /** Posts bytes, and resolves to the response's `[{target, message}]`. */
  async post(body) {
    const response = await request(this.url, { body, headers: { 'Content-Type': 'application/x-amf', ...this.#cookie } });
    const [cookie] = response.headers['set-cookie'] ?? [];
    if (cookie) this.#cookie = { Cookie: cookie.split(';')[0] };
    assert.equal(response.status, 200, response.text);
    assert.match(response.headers['content-type'], /^application\/x-amf/);
    return this.#codec({ envelope: response.bytes.toString('base64') });
  }

  /** Sends the messages in one envelope, and resolves to the reply to each, once it has checked that it is one. */
  async batch(...forms) {
    const complete = (form) => ({ messageId: randomUUID().toUpperCase(), ...form, headers: { DSId: this.id, DSEndpoint: this.endpoint, ...form.headers } });
    const messages = forms.map(complete);
    const bodies = await this.post(Buffer.from(await this.#codec({ encode: messages }), 'base64'));
    assert.equal(bodies.length, messages.length);
    return bodies.map(({ target, message }, index) => {
      assert.equal(target, `/${index + 1}/${message.$class === 'ErrorMessage' ? 'onStatus' : 'onResult'}`);
      // BlazeDS leaves it out where no agent waits for the reply.
      if (![OPERATION.poll, OPERATION.disconnect].includes(messages[index].operation))
        assert.equal(message.correlationId, messages[index].messageId);
      return message;
    });
  }

  async send(form) {
    return (await this.batch(form))[0];
  }

  /** As in Flex, a poll is the only command that is sent small. */
  command(name, fields) {
    const $class = name === 'poll' ? this.classOf('CommandMessage') : 'CommandMessage';
    return this.send({ $class, operation: OPERATION[name], body: {}, ...fields });
  }

  /** A ping, or with a password a login, and then the stream if its endpoint has one. */
  async connect(password) {
    const headers = this.small ? { DSMessagingVersion: 1 } : {};
    const reply = await (password ? this.login(password, headers) : this.command('ping', { headers }));
    this.id = reply.headers.DSId ?? this.id;
    if (this.endpoint === 'streamingamf' && reply.$class !== 'ErrorMessage') await this.openStream();
    return reply;
  }

  login(password, headers) {
    return this.command('login', { destination: 'auth', body: Buffer.from(`alice:${password}`).toString('base64'), headers });
  }

  subscribe(destination, subtopic, headers) {
    return this.command('subscribe', { destination, headers: { DSSubtopic: subtopic, ...headers } });
  }

  publish(destination, subtopic, body, headers) {
    return this.send({ $class: this.classOf('AsyncMessage'), destination, body, headers: { DSSubtopic: subtopic, ...headers } });
  }

  call(destination, operation, ...body) {
    return this.send({ $class: 'RemotingMessage', destination, operation, body });
  }

  async poll() {
    const reply = await this.command('poll');
    if (reply.operation === OPERATION.sync) this.pushed.push(...reply.body);
    return reply;
  }

  /** Resolves to the next `count` messages that are pushed. */
  async receive(count = 1) {
    const what = () => `${count} messages; has ${JSON.stringify(this.pushed).slice(0, 1000)}`;
    await until(what, async () => {
      if (this.stream?.failure) throw this.stream.failure;
      if (!this.stream && this.pushed.length < count) assert.equal((await this.poll()).faultString, undefined);
      return this.pushed.length >= count;
    });
    return this.pushed.splice(0, count);
  }

  async openStream() {
    const options = { body: `DSId=${this.id}`, headers: { ...FORM, ...this.#cookie } };
    const response = await within('the stream', openRequest(`${this.url}?command=open&version=1`, options));
    defer(this.#scope, () => response.destroy());
    assert.equal(response.statusCode, 200);
    assert.match(response.headers['content-type'], /^application\/x-amf/);
    const stream = (this.stream = { heartbeats: 0 });
    stream.ended = inBackground(this.#readFrames(response, stream));
    stream.ended.catch((failure) => (stream.failure = failure));
    await until('the first frame', () => stream.ack ?? assert.ifError(stream.failure));
  }

  /** Resolves to the status. */
  async closeStream() {
    const options = { body: `DSId=${this.id}`, headers: { ...FORM, ...this.#cookie } };
    return (await request(`${this.url}?command=close&streamId=${this.stream.ack.body}&version=1`, options)).status;
  }

  /** Inside HTTP's body, a frame is its length in hex, CRLF, a value and CRLF. A NUL between frames is a heartbeat. */
  async #readFrames(response, stream) {
    let unread = Buffer.alloc(0);
    for await (const bytes of response) {
      unread = Buffer.concat([unread, bytes]);
      for (;;) {
        for (; unread[0] === 0; stream.heartbeats++) unread = unread.subarray(1);
        const start = unread.indexOf('\r\n') + 2;
        if (start < 2) break;
        assert.match(unread.toString('latin1', 0, start), /^[0-9a-f]+\r\n$/i);
        const end = start + Number.parseInt(unread.toString('latin1', 0, start), 16);
        if (end === start) return true;
        if (unread.length < end + 2) break;
        assert.equal(unread.toString('latin1', end, end + 2), '\r\n');
        // Bytes that only make a browser hand the stream over come as a frame of NULs.
        const message = unread[start] !== 0 && (await this.#codec({ value: unread.toString('base64', start, end) }));
        if (!stream.ack) stream.ack = message || undefined;
        else if (message) this.pushed.push(message);
        unread = unread.subarray(end + 2);
      }
    }
    return false;
  }
}
