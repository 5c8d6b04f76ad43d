// The gateway against itself: one size at ten times the usual, or one feature on and off.

import { makeCertificate, OPEN_ROUTE, range } from '../../e2e/lib/index.mjs';
import { startCometgw, withTokens } from './servers.mjs';

/** Every variant keeps 10 clients in a room, so that a publish is the same work in each. */
const USUAL = { clients: 1000, rooms: 100, rate: 1000, publishers: 8 };
const TEN_ROOMS_EACH = { rooms: 1000, roomsEach: 10 };

/** The traffic is on the last route. */
const routes = (count) => ({
  routes: range(count, (index) => ({ ...OPEN_ROUTE, channel: index < count - 1 ? `/other${index}/**` : '/chat/**' })),
});

/** Each gives `{crowd, settings, options}`: what it changes for the clients and for the gateway. */
const VARIANTS = {
  usual: () => ({}),
  clients: () => ({ crowd: { clients: 10_000, rooms: 1000 } }),
  channels: () => ({ crowd: TEN_ROOMS_EACH }),
  patterns: () => ({ crowd: { wildcards: true } }),
  'more-patterns': () => ({ crowd: { ...TEN_ROOMS_EACH, wildcards: true } }),
  routes: () => ({ settings: routes(100) }),
  'more-routes': () => ({ settings: routes(1000) }),
  payload: () => ({ crowd: { payload: 6400, rate: 100 } }),
  'more-payload': () => ({ crowd: { payload: 64_000, rate: 100 } }),
  tokens: withTokens,
  acks: () => ({ crowd: { acks: true } }),
  tls: async (scope) => ({ crowd: { tls: true }, options: { certificate: await makeCertificate(scope) } }),
  'two-workers': () => ({ settings: { workers: 2 } }),
  'wrong-worker': () => ({ settings: { workers: 2, admin: true }, crowd: { redial: true } }),
};

async function enter(stage, name) {
  const { crowd: changes, settings, options } = await VARIANTS[name](stage);
  const crowd = { ...USUAL, ...changes };
  if (stage.plan.toy) Object.assign(crowd, { clients: crowd.clients / 50, rooms: crowd.rooms / 50, rate: 100 });
  const contender = await stage.attach(name, await startCometgw(stage, settings, options), crowd);
  if (!stage.plan.toy) await contender.publish(0.2);
  return contender;
}

/** Old sessions stay behind, as they would, so this comes after everything else. */
async function reconnect(stage, contender) {
  const storm = await contender.load.ask('reconnect');
  contender.entry.storm = storm;
  stage.say(`${contender.entry.clients} clients reconnected at once in ${Math.round(storm.wallUs / 1000)} ms`);
  contender.check(await contender.publish(0.1)); // they all hear again
}

export async function runScaling(stage) {
  const contenders = [];
  for (const name of Object.keys(VARIANTS)) contenders.push(await enter(stage, name));
  await stage.inTurns(contenders, (contender) => stage.measure(contender, stage.plan.seconds / 3));
  for (const contender of contenders) await stage.profile(contender);
  for (const contender of contenders.filter(({ entry }) => ['usual', 'clients'].includes(entry.name)))
    await reconnect(stage, contender);
}
