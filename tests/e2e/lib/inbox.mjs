import { until } from './wait.mjs';

/** The channel on which the gateway tells a client about gaps and outages. */
export const NOTICES = '/service/cometgw';

const brief = (values) => JSON.stringify(values.slice(-3)).slice(0, 400);

/** What a client has received. Every kind of test client is one, so that a test reads the same for each. */
export class Inbox {
  /** Whole messages, oldest first, without the notices. */
  deliveries = [];
  /** The data of each notice: `{event, channel}`. */
  notices = [];
  /** Why nothing more will arrive, once that is so. */
  ended;

  deliver(message) {
    if (message.channel === NOTICES) this.notices.push(message.data);
    else this.deliveries.push(message);
  }

  /** The data of the deliveries so far, on one channel or on all. */
  data(channel) {
    return this.deliveries.filter((message) => !channel || message.channel === channel).map(({ data }) => data);
  }

  /** Like `until`, but gives up as soon as the client has ended. */
  waitFor(what, probe, options) {
    const state = () =>
      `${what}; has ${this.deliveries.length} deliveries, the last ${brief(this.data())}, ` +
      `and the notices ${brief(this.notices)}`;
    const check = () => {
      const result = probe();
      if (!result && this.ended) throw new Error(`the client ended (${JSON.stringify(this.ended)}) before ${state()}`);
      return result;
    };
    return until(state, check, options);
  }

  /** Waits until `count` deliveries have come in all, and resolves to the data of every one so far. */
  async receive(count, { channel, timeout } = {}) {
    await this.waitFor(`${count} deliveries`, () => this.data(channel).length >= count, { timeout });
    return this.data(channel);
  }

  /** Waits for a delivery whose data is `last`, and resolves to all the data: the way to show what did not come. */
  async receiveThrough(last, { channel, timeout } = {}) {
    const text = JSON.stringify(last);
    await this.waitFor(text, () => this.data(channel).some((data) => JSON.stringify(data) === text), { timeout });
    return this.data(channel);
  }

  /** Resolves to the first notice of that event. */
  notice(event, options) {
    return this.waitFor(`the notice ${event}`, () => this.notices.find((notice) => notice.event === event), options);
  }

  /** Resolves to the reason, once the client has ended. */
  waitForEnd(options) {
    return this.waitFor('the end', () => this.ended, options);
  }
}
