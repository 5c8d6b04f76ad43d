// The least of a JSONP client: it polls only when asked for deliveries.

import assert from 'node:assert/strict';

import { assertOk, Inbox, request } from '../lib/index.mjs';

class JsonpSession extends Inbox {
  #lastId = 0;

  constructor(gateway, headers) {
    super();
    Object.assign(this, { url: gateway.url, headers: { Referer: `${gateway.origin}/`, ...headers } });
  }

  async send(fields) {
    const message = { id: String(++this.#lastId), clientId: this.clientId, ...fields };
    const query = new URLSearchParams({ jsonp: 'take', message: JSON.stringify([message]) });
    const { status, text } = await request(`${this.url}?${query}`, { headers: this.headers });
    assert.equal(status, 200, text);
    const messages = JSON.parse(text.slice(text.indexOf('(') + 1, text.lastIndexOf(')')));
    for (const each of messages) if (each.data !== undefined) this.deliver(each);
    return messages.find((each) => each.id === message.id && each.successful !== undefined);
  }

  trySubscribe(subscription, ext) {
    return this.send({ channel: '/meta/subscribe', subscription, ext });
  }

  async poll() {
    assertOk(await this.send({ channel: '/meta/connect', connectionType: 'callback-polling', advice: { timeout: 0 } }));
  }
}

export async function openJsonp(gateway, { ext, headers }) {
  const session = new JsonpSession(gateway, headers);
  const hello = { channel: '/meta/handshake', version: '1.0', supportedConnectionTypes: ['callback-polling'], ext };
  session.clientId = assertOk(await session.send(hello)).clientId;
  await session.poll();
  return session;
}
