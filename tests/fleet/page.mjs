// A page: the stock CometD client with the helper, which notes whatever it should never be shown.

import * as cometd from 'cometd';
import { adapt } from 'cometd-nodejs-client';

import { attach } from '../../gateway/client/cometgw.js';
import { tokenOf } from '../e2e/identity/tokens.mjs';

adapt();

/** The last number that a page has had from each producer, on one channel. */
class Reading {
  last = [];
  /** For each producer, the number after which every message must come. */
  owedAfter = [];
  gaps = 0;
  missed = 0;
  repeated = 0;
  wentBack = 0;

  /** A channel that is not `lossless` may skip, and may show its current value again. */
  constructor(channel, lossless) {
    Object.assign(this, { channel, lossless });
  }

  take({ producer, number }) {
    const last = this.last[producer];
    if (number < last && !this.lossless) this.wentBack++;
    if (number <= last && this.lossless) this.repeated++;
    const before = last ?? this.owedAfter[producer];
    if (number > before + 1 && this.lossless) this.missed += number - before - 1;
    this.last[producer] = Math.max(number, last ?? 0);
  }
}

export class Page {
  /** The users that it shows as online. */
  online;
  sessions = 0;
  #client = new cometd.CometD();

  /** `channels` names its `news`, `price`, `ticker` and `room`. */
  constructor(fleet, index, user, channels) {
    const client = this.#client;
    client.unregisterTransport('callback-polling');
    if (index % 2) client.unregisterTransport('websocket');
    // With the process's cookies, all pages would be tabs of one browser, and take turns to poll.
    client.findTransport('long-polling').context = { cookieStore: {} };
    // What a balancer does for a client whose gateway fails, or lets it go.
    const redirect = () => client.configure({ url: fleet.pick().url, logLevel: 'warn', backoffIncrement: 500, maxBackoff: 2000 });
    redirect();
    for (const kind of ['handshake', 'connect']) {
      client.addListener(`/meta/${kind}`, ({ successful, advice }) => {
        const isLost = !successful || advice?.reconnect === 'handshake';
        if (isLost && !fleet.ready.some(({ url }) => url === client.getURL())) redirect();
        if (successful && kind === 'handshake') this.sessions++;
      });
    }
    const token = tokenOf(user, { exp: Math.floor(Date.now() / 1000) + 7200 });
    this.helper = attach(client, { token: () => token });
    Object.assign(this, { user, room: channels.room });
    this.readings = ['news', 'price', 'ticker'].map((kind) => new Reading(channels[kind], kind === 'news'));
    const subscriptions = this.readings.map((reading) =>
      this.helper.subscribe(reading.channel, ({ data }) => reading.take(data), { onGap: () => reading.gaps++ }),
    );
    subscriptions.push(this.helper.subscribe(this.room, () => {}, { onPresence: ({ users }) => (this.online = users) }));
    this.ready = Promise.all(subscriptions.map(({ ready }) => ready));
    client.handshake();
  }

  get transport() {
    return this.#client.getTransport().type;
  }

  isLiveOn(gateways) {
    return this.helper.state === 'live' && gateways.some(({ url }) => url === this.#client.getURL());
  }

  close() {
    return new Promise((resolve) => (this.#client.isDisconnected() ? resolve() : this.#client.disconnect(resolve)));
  }
}
