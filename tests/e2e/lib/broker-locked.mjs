// The locked-down form of a broker: see tests/brokers/locked.sh.
//
//   const broker = await startBroker(scope, 'artemis', { env: { BROKER_FORM: 'locked' } });
//   await peer.declare('jobs');
//   await peer.declareTopic('PRICES.**');      // Artemis needs each topic, and each wildcard that is subscribed to
//   await broker.operator.permit(recipe.without(recipe.grants[0]));
//
// `broker.settings` logs in as cometgw. Tests make up their own names, so that account by default has the page's
// permissions on every topic and queue. `{ recipe: Recipe.of(name) }` gives it exactly those of the page.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { request } from './http.mjs';
import { freePort, HOST } from './ports.mjs';
import { ROOT } from './scope.mjs';

const ACCOUNT = 'cometgw';
const RABBITMQ_PERMISSIONS = ['configure', 'write', 'read'];

const withoutAccount = (groups) => groups.replace(new RegExp(`,?${ACCOUNT}`), '');

/** Each calls `keep({resource, permission})` for what `text` grants the account, and returns the text of those kept. */
const FILTERS = {
  activemq: (text, keep) =>
    text.replace(/<\w+Entry (?:(?:topic|queue)="([^"]+)")?.*?\/>/gs, (entry, resource = 'temp-queue') =>
      entry.replace(/(read|write|admin)="[^"]*cometgw"/g, (grant, permission) =>
        keep({ resource, permission }) ? grant : withoutAccount(grant),
      ),
    ),
  artemis: (text, keep) =>
    text.replace(/<security-setting match="([^"]+)".*?<\/security-setting>/gs, (setting, resource) =>
      setting.replace(/<permission type="(\w+)" roles="[^"]*cometgw"\/>/g, (grant, permission) =>
        keep({ resource, permission }) ? grant : '',
      ),
    ),
  rabbitmq(text, keep) {
    const permissions = [...RABBITMQ_PERMISSIONS];
    return text.replace(/'\^\((.*?)\)\$'/g, (_, names) => {
      const permission = permissions.shift();
      const kept = names.split('|').filter((resource) => keep({ resource, permission }));
      return `'^(${kept.join('|')})$'`;
    });
  },
};

/** Each lets the account subscribe and publish to every topic and queue, as the page's table says. */
const WIDENERS = {
  activemq: (text) =>
    text.replace(/(Entry (?:topic|queue))="(?!ActiveMQ|>)[^"]+" \w+="cometgw"/g, '$1=">" read="cometgw" write="cometgw"'),
  artemis(text) {
    const named = /<security-setting match="(?!temp\.).*?<\/security-setting>/gs;
    const permissions = new Set(String(text.match(named)).match(/<permission .*?\/>/g));
    const everywhere = `<security-setting match="#">${[...permissions].join('')}</security-setting>`;
    return text.replace(named, '').replace('</security-settings>', `${everywhere}$&`);
  },
  rabbitmq: (text) => text.replace('|jobs)', '|(?!amq[.]).*)').replace('default)', 'default|amq[.]topic|(?!amq[.]).*)'),
};

/** The part of a broker's configuration that its page gives for the gateway's account. */
export class Recipe {
  #kind;

  constructor(kind, text) {
    this.#kind = kind;
    this.text = text;
  }

  /** `name` is a script in tests/brokers. */
  static of(name) {
    const kind = name.replace(/\d$/, '');
    const page = fs.readFileSync(path.join(ROOT, 'docs/brokers', `${kind}.md`), 'utf8');
    return new Recipe(kind, new RegExp(`<!-- recipe: ${name} -->\\s*\`{3}\\w+\\n(.*?)\`{3}`, 's').exec(page)[1]);
  }

  /** Each `{resource, permission}` of the account. */
  get grants() {
    const grants = [];
    FILTERS[this.#kind](this.text, (grant) => grants.push(grant));
    return grants;
  }

  without({ resource, permission }) {
    const text = FILTERS[this.#kind](this.text, (grant) => grant.resource !== resource || grant.permission !== permission);
    assert.notEqual(text, this.text, `the recipe does not grant ${permission} on ${resource}`);
    return new Recipe(this.#kind, text);
  }

  /** With more of the broker's configuration. */
  plus(text) {
    return new Recipe(this.#kind, this.text + text);
  }

  widened() {
    return new Recipe(this.#kind, WIDENERS[this.#kind](this.text));
  }
}

/** What an operator does to a locked-down broker. */
export class Operator {
  #broker;
  #port;

  /** Before the broker first starts. */
  static async lockDown(broker, recipe = Recipe.of(broker.name).widened()) {
    const operator = new Operator();
    operator.#broker = broker;
    operator.#port = await freePort();
    operator.#keep(recipe);
    Object.assign(broker.settings, { user: ACCOUNT, password: ACCOUNT });
    return operator;
  }

  get env() {
    return { BROKER_FORM: 'locked', ADMIN_PORT: this.#port };
  }

  /** Replaces the account's permissions, without a restart. */
  async permit(recipe) {
    if (this.#broker.isJms) return this.#put('recipe', recipe.text);
    this.#keep(recipe);
    const patterns = [...recipe.text.matchAll(/'(\^.*?)'/g)].map(([, pattern], i) => [RABBITMQ_PERMISSIONS[i], pattern]);
    return this.#put(`api/permissions/%2F/${ACCOUNT}`, JSON.stringify(Object.fromEntries(patterns)));
  }

  /** Has a JMS peer's `declare` and `declareTopic` make destinations. */
  equip(peer) {
    peer.declare = (queue) => this.#put('queue', queue);
    peer.declareTopic = async (topic) => {
      if (this.#broker.name === 'artemis') await this.#put('topic', topic.replace('**', '*.#'));
      else if (!topic.includes('*')) await this.#put('topic', topic);
    };
    return peer;
  }

  #keep(recipe) {
    fs.writeFileSync(path.join(this.#broker.dir, 'recipe'), recipe.text);
  }

  async #put(target, body) {
    await this.#broker.child.waitForPort(this.#port);
    const headers = { authorization: `Basic ${btoa('guest:guest')}`, 'content-type': 'application/json' };
    const { status, text } = await request(`http://${HOST}:${this.#port}/${target}`, { method: 'PUT', headers, body });
    assert.ok(status < 300, `the broker answered ${status} to a change of ${target}: ${text}`);
  }
}
