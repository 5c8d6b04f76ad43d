// Types of the cometgw browser helper, which the gateway serves at /cometd/cometgw.js.
import type { CometD, Message } from 'cometd';

/** A message from a channel. */
export interface Delivery<Data = any> extends Message {
  data: Data;
  ext?: {
    /** Its position, on a route with a history. Opaque. */
    cursor?: string;
    /** A `latest` value from before a gap: a newer one may have been missed. */
    stale?: true;
    /** The broker's message id. */
    id?: string;
    /** Present on a route with `confirm: manual`. */
    delivery?: string;
    /** On a queue: 1 the first time that a client is handed the message, 2 the next, and so on. */
    attempt?: number;
    /** The properties that the route's `headers.to_client` lists. */
    headers?: Record<string, unknown>;
  };
}

/** Something that happened to a subscription. */
export interface Notice {
  event: 'interrupted' | 'resumed' | 'gap' | 'revoked' | 'refused';
  /** The subscription, as the application wrote it. */
  channel: string;
  /** With `resumed`: messages may be missing. */
  gap?: boolean;
  /** With `revoked`: only some routes of a pattern are concerned. */
  partial?: boolean;
  /** With `refused`: the gateway's `code:arguments:text`. */
  error?: string;
}

export interface Options {
  /** Asked before each handshake, and again before the token expires. No token means anonymous. */
  token?: () => string | null | undefined | Promise<string | null | undefined>;
  onNotice?: (notice: Notice) => void;
  /** Where `resume` keeps cursors. Default: `sessionStorage`, so each tab has its own. */
  storage?: Pick<Storage, 'getItem' | 'setItem'>;
  /** Acknowledge deliveries, so that what a broken connection loses is sent again. Default: true. */
  ack?: boolean;
  /** How often an idle gateway must answer, in ms. Silence ends `live` within 1.5 times this. Default: 10,000. */
  heartbeat?: number;
}

/**
 * - `connecting`: a handshake or a subscribe is under way.
 * - `live`: every subscription can receive.
 * - `interrupted`: the gateway answers, but some subscription cannot receive.
 * - `offline`: the gateway is out of reach or refuses the handshake, or the client has disconnected.
 */
export type State = 'connecting' | 'live' | 'interrupted' | 'offline';

export interface PublishOptions {
  /** The call ends within so many ms, and nothing is sent after that. Default: 15,000. */
  timeout?: number;
  /** The properties that the route's `headers.to_broker` lists. */
  headers?: Record<string, unknown>;
  /** Calls with the same key are one publish. Use a UUID. Default: a random key. */
  key?: string;
}

/** Why a publish or a request did not succeed. */
export class PublishError extends Error {
  constructor(outcome: 'refused' | 'unknown', code: number, message: string);
  /** `refused`: this call has surely not given it to the broker. `unknown`: the broker may have it. */
  readonly outcome: 'refused' | 'unknown';
  /** The gateway's code, such as 403. With no word from the gateway: 503 if refused, and 504 if unknown. */
  readonly code: number;
}

/** Who subscribes to a channel, on every gateway. */
export interface Presence {
  /** Each once, sorted. */
  users: string[];
  /** How many subscribers have no token. */
  anonymous: number;
  /** How many more users there are, in a channel too large to list. */
  unlisted: number;
}

export interface SubscribeOptions {
  /** Continue where the last page load stopped. */
  resume?: boolean;
  /** Where to start when there is nothing to continue: a cursor, -2 (all retained) or -1 (new only). */
  replay?: string | -1 | -2;
  /** Messages may be missing. Called for the notice `gap`, and for `resumed` with `gap: true`. */
  onGap?: () => unknown;
  /** On a route with `presence: true`: called once subscribed, and after each change. Current while the state is `live`. */
  onPresence?: (presence: Presence) => unknown;
}

export interface Subscription {
  /** True once the gateway has first taken it; false if it was refused or cancelled before that. */
  readonly ready: Promise<boolean>;
  unsubscribe(): void;
}

export interface Gateway {
  readonly state: State;
  /** Why the state is `interrupted` or `offline`, in words. Otherwise empty. */
  readonly reason: string;
  /** Calls `listener` after each change of state or reason. Returns a function that removes it. */
  onState(listener: (state: State, reason: string) => unknown): () => void;
  /** Resolves once the broker has it, or rejects with a PublishError. A channel's publishes keep their order. */
  publish(channel: string, data: unknown, options?: PublishOptions): Promise<void>;
  /** On a `reply` route: resolves to the data of the first reply, or rejects with a PublishError. */
  request<Data = any>(channel: string, data: unknown, options?: PublishOptions): Promise<Data>;
  /** Subscribes now if there is a session, and again after each handshake. */
  subscribe<Data = any>(
    channel: string,
    handler: (message: Delivery<Data>) => unknown,
    options?: SubscribeOptions,
  ): Subscription;
  /** False once the job is settled, or is known to have gone back to its queue. */
  holds(message: Delivery): boolean;
  /** The work is done. False if the gateway no longer held the message for this session. */
  accept(message: Delivery): Promise<boolean>;
  /** Gives the message back, to be delivered again. */
  release(message: Delivery): Promise<boolean>;
  /** Gives the message up, for the broker to dead-letter. */
  reject(message: Delivery): Promise<boolean>;
}

/** Plugs the helper into a stock client. Call it before `cometd.handshake()`. A second call returns the same. */
export function attach(cometd: CometD, options?: Options): Gateway;
