// Types of the cometgw browser helper, which the gateway serves at /cometd/cometgw.js.
import type { CometD, Message } from 'cometd';

/** A message from a channel. */
export interface Delivery<Data = any> extends Message {
  data: Data;
  ext?: {
    /** Its position, on a route with a history. Opaque. */
    cursor?: string;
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
  /** With `refused`: the gateway's `code:arguments:text`. */
  error?: string;
}

export interface Options {
  /** Asked before each handshake, and again before the token expires. No token means anonymous. */
  token?: () => string | null | undefined | Promise<string | null | undefined>;
  onNotice?: (notice: Notice) => void;
  /** Where `resume` keeps cursors. Default: `sessionStorage`, so each tab has its own. */
  storage?: Pick<Storage, 'getItem' | 'setItem'>;
}

export interface SubscribeOptions {
  /** Continue where the last page load stopped. */
  resume?: boolean;
  /** Where to start when there is nothing to continue: a cursor, -2 (all retained) or -1 (new only). */
  replay?: string | -1 | -2;
}

export interface Subscription {
  /** True once the gateway has first taken it; false if it was refused or cancelled before that. */
  readonly ready: Promise<boolean>;
  unsubscribe(): void;
}

export interface Gateway {
  /** Subscribes now if there is a session, and again after each handshake. */
  subscribe<Data = any>(
    channel: string,
    handler: (message: Delivery<Data>) => unknown,
    options?: SubscribeOptions,
  ): Subscription;
  /** The work is done. False if the gateway no longer held the message for this session. */
  accept(message: Delivery): Promise<boolean>;
  /** Gives the message back, to be delivered again. */
  release(message: Delivery): Promise<boolean>;
  /** Gives the message up, for the broker to dead-letter. */
  reject(message: Delivery): Promise<boolean>;
}

/** Plugs the helper into a stock client. Call it once, before `cometd.handshake()`. */
export function attach(cometd: CometD, options?: Options): Gateway;
