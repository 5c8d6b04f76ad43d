// The Helm chart, as far as it can be tried without a cluster. docker/kubernetes/dry-run shows it to an API server.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import YAML from 'yaml';

import { cometgw, freePort, makeCertificate, openSubscriber, prepareGateway, run, tempDir } from '../lib/index.mjs';
import { askAdmin, condaProgram, inRepository, SECRET, waitForMetric, waitUntilReady } from './support.mjs';

const CHART = inRepository('docker/helm/cometgw');
const read = (...parts) => fs.readFileSync(path.join(...parts), 'utf8');

const FORMS = {
  ...Object.fromEntries(
    fs.readdirSync(path.join(CHART, 'ci')).map((file) => [file.replace('-values.yaml', ''), read(CHART, 'ci', file)]),
  ),
  manual: /<<'VALUES'\n([^]*?)^VALUES$/m.exec(read(inRepository('docs/containers.md')))[1],
};

/** A test whose `helm(command, form, changes)` runs on the values of a form, with `changes` merged into them. */
function chartTest(name, body) {
  test(name, async (t) => {
    const program = await condaProgram(t, 'helm', 'kubernetes-helm');
    if (!program) return;
    const helm = (command, form, changes = {}) => {
      const cwd = tempDir(t, { 'form.yaml': FORMS[form], 'changes.yaml': JSON.stringify(changes) });
      return run(program, [...command, CHART, '--values', 'form.yaml,changes.yaml'], { cwd, timeout: 120_000 });
    };
    const render = async (form, changes, release = 'push') => {
      const { status, stdout, output } = await helm(['template', release], form, changes);
      assert.equal(status, 0, output);
      return partsOf(stdout);
    };
    await body({ t, helm, render });
  });
}

function partsOf(manifests) {
  const objects = YAML.parseAllDocuments(manifests).map((document) => {
    assert.deepEqual(document.errors, []);
    return document.toJS();
  });
  const byKind = Object.fromEntries(objects.map((object) => [object.kind, object]));
  const pod = byKind.StatefulSet.spec.template;
  const file = byKind.ConfigMap.data['cometgw.yaml'];
  const services = objects.filter(({ kind }) => kind === 'Service');
  return { ...byKind, objects, services, pod, container: pod.spec.containers[0], file, config: YAML.parse(file) };
}

const selects = (selector, { metadata }) =>
  Object.entries(selector).every(([label, value]) => metadata.labels[label] === value);

/** Lays out the pod's files, and resolves to its variables, those of the image among them. */
async function environmentOf(t, { pod, container, file }) {
  const { cert, key } = await makeCertificate(t);
  const { sources } = pod.spec.volumes.find(({ name }) => name === 'config').projected;
  const items = sources.flatMap(({ secret }) => secret?.items ?? []);
  const secrets = items.map((item) => [item.path, { 'tls.crt': cert, 'tls.key': key }[item.key] ?? SECRET]);
  const dir = tempDir(t, { 'cometgw.yaml': file, ...Object.fromEntries(secrets) });
  const { mountPath } = container.volumeMounts.find(({ name }) => name === 'config');
  const ofImage = [...read(inRepository('docker/Dockerfile')).matchAll(/(COMETGW_\w+)=(\S+)/g)];
  const ofPod = container.env.map(({ name, value, valueFrom }) => [
    name,
    value?.replace(mountPath, dir) ?? (valueFrom.fieldRef ? 'push-cometgw-0' : SECRET),
  ]);
  return Object.fromEntries([...ofImage.map((match) => match.slice(1)), ...ofPod]);
}

for (const form of Object.keys(FORMS)) {
  chartTest(`the ${form} values lint, and their configuration passes \`check\``, async ({ t, helm, render }) => {
    const lint = await helm(['lint', '--strict'], form);
    assert.equal(lint.status, 0, lint.output);

    const { status, output } = await cometgw(['check'], { env: await environmentOf(t, await render(form)) });
    assert.equal(status, 0, output);
    assert.doesNotMatch(output, /warning/);
  });
}

chartTest("the chart has the project's version", async ({ render }) => {
  const [, version] = /project\(cometgw VERSION (\S+)/.exec(read(inRepository('CMakeLists.txt')));
  assert.equal((await render('minimal')).container.image, `registry.example.com/cometgw:${version}`);
});

chartTest('the objects find each other, under the longest name of a release too', async ({ render }) => {
  const parts = await render('durable', { config: { path: '/push' }, service: { port: 81 } }, 'r'.repeat(53));
  const { StatefulSet, PodDisruptionBudget, ServiceMonitor, HTTPRoute, services, pod, container, config } = parts;
  assert.ok(`${StatefulSet.metadata.name}-0123456789`.length <= 63);
  for (const { spec } of [StatefulSet, PodDisruptionBudget]) assert.ok(selects(spec.selector.matchLabels, pod));
  for (const { spec } of services) assert.ok(selects(spec.selector, pod));
  assert.ok(!selects(PodDisruptionBudget.spec.selector.matchLabels, (await render('durable')).pod));

  const [scraped, ...others] = services.filter((service) => selects(ServiceMonitor.spec.selector.matchLabels, service));
  assert.deepEqual(others, []);
  assert.equal(scraped.metadata.name, StatefulSet.spec.serviceName);
  assert.equal(scraped.spec.ports[0].name, ServiceMonitor.spec.endpoints[0].port);
  const [, job] = /job="(\w+)"/.exec(read(inRepository('docker/monitoring/alerts.yaml')));
  assert.equal(scraped.metadata.labels[ServiceMonitor.spec.jobLabel], job);

  const [{ matches, backendRefs }] = HTTPRoute.spec.rules;
  assert.equal(matches[0].path.value, '/push');
  const backend = services.find(({ metadata }) => metadata.name === backendRefs[0].name);
  assert.equal(backend.spec.ports[0].port, backendRefs[0].port);

  const [claim] = StatefulSet.spec.volumeClaimTemplates;
  assert.equal(container.volumeMounts.find(({ name }) => name === claim.metadata.name).mountPath, config.data_dir);
});

chartTest("the route is the manifests' own, and follows the release of the Gateway API", async ({ render }) => {
  const rulesWith = async (httpRoute) => (await render('durable', { httpRoute }, 'cometgw')).HTTPRoute.spec.rules;
  assert.deepEqual(await rulesWith({}), YAML.parse(read(inRepository('docker/kubernetes/http-route.yaml'))).spec.rules);
  const [older] = await rulesWith({ gatewayApiVersion: 'v1.6.3' });
  assert.deepEqual(older.sessionPersistence, { type: 'Cookie', sessionName: 'cometgw_node' });
  const [standard] = await rulesWith({ cookie: '' });
  assert.equal(standard.sessionPersistence, undefined);
});

chartTest('the configuration passes as it is, with keys that the chart does not know', async ({ render }) => {
  const given = { later: { key: 'a.b', text: '{{ .Release.Name }}: #1\nof two', word: 'no', size: 4294967296 } };
  const { config, file } = await render('minimal', { config: { ...given, workers: null } });
  assert.deepEqual(config.later, given.later);
  assert.match(file, /size: 4294967296$/m);
  assert.ok(!('workers' in config));
});

chartTest('the grace period follows the drain', async ({ render }) => {
  for (const [drain, seconds] of [['1m30s', 110], ['2500MS', 22], [0, 20], [null, 30]])
    assert.equal((await render('minimal', { config: { drain } })).pod.spec.terminationGracePeriodSeconds, seconds);
});

chartTest('a change that pods are not left to reload replaces them', async ({ render }) => {
  const podWith = async (config, more) => (await render('minimal', { config, ...more })).pod;
  const routes = [{ channel: '/other', subscribe: 'anyone' }];
  const pod = await podWith({});
  assert.deepEqual(await podWith({ routes }), pod);
  assert.notDeepEqual(await podWith({ workers: 3 }), pod);
  assert.notDeepEqual(await podWith({ routes, watch: false }), await podWith({ watch: false }));
  assert.notDeepEqual(await podWith({ routes }, { reloadKeys: [] }), await podWith({}, { reloadKeys: [] }));
});

chartTest('a gateway on the rendered file answers the probes, and reloads a changed route', async ({ t, render }) => {
  const persistence = { enabled: false };
  const parts = await render('minimal', { persistence });
  const env = { ...(await environmentOf(t, parts)), COMETGW_ADMIN: `127.0.0.1:${await freePort()}` };
  const gateway = await prepareGateway(t, { admin: { listen: env.COMETGW_ADMIN } }, { env, args: [] });
  env.COMETGW_LISTEN = `127.0.0.1:${gateway.port}`;
  await gateway.start();
  await waitUntilReady(gateway);
  for (const probe of ['startupProbe', 'livenessProbe', 'readinessProbe']) {
    const { path: target, port } = parts.container[probe].httpGet;
    const { containerPort } = parts.container.ports.find(({ name }) => name === port);
    assert.equal(parts.config.admin.listen, `0.0.0.0:${containerPort}`);
    assert.equal((await askAdmin(gateway, target)).status, 200);
  }

  const routes = [{ channel: '/new', subscribe: 'anyone' }];
  const { file } = await render('minimal', { persistence, config: { routes } });
  fs.writeFileSync(`${env.COMETGW_CONFIG}.new`, file);
  fs.renameSync(`${env.COMETGW_CONFIG}.new`, env.COMETGW_CONFIG);
  await waitForMetric(gateway, 'cometgw_reloads_total', {}, 1);
  await openSubscriber(t, gateway, '/new');
});

chartTest('a mistake in the values is refused by name, and no secret is repeated', async ({ helm }) => {
  const broker = (main) => ({ config: { brokers: { main } } });
  for (const [changes, expected] of [
    [{ replica: 3 }, /'replica' not allowed/],
    [{ persistence: { size: '10GB' } }, /persistence\/size/],
    [{ secretFiles: { key: { name: 'a' } } }, /secretFiles\/key.*missing property 'key'/],
    [{ config: { listen: '127.0.0.1:8080' } }, /config\/listen.*0\.0\.0\.0:8080/],
    [{ image: { repository: '' } }, /image\.repository: name the image/],
    [{ config: { trusted_proxies: null } }, /config\.trusted_proxies: list the addresses/],
    [{ config: { routes: [] } }, /config\.routes: give at least one/],
    [{ config: { drain: 20 } }, /config\.drain: write a duration/],
    [{ config: { data_dir: '/data' } }, /config\.data_dir: remove it/],
    [{ persistence: { enabled: false } }, /the durable route \/news\/\{desk\} needs a volume/],
    [broker({ password: 'hunter2' }), /brokers\.main\.password: this secret would lie in a ConfigMap/],
    [broker({ url: ['amqp://a', 'amqp://me:hunter2@b'] }), /brokers\.main\.url: its password/],
    [{ config: { tls: { key: '-----BEGIN PRIVATE KEY-----\nhunter2' } } }, /a private key would lie/],
    [broker({ ca: 'secrets/ca.crt' }), /secretFiles\.ca\.crt: config names the file/],
    [{ podSpec: { volumes: [] } }, /podSpec\.volumes: the chart writes/],
    [{ httpRoute: { parentRefs: [] } }, /httpRoute\.parentRefs: name the Gateway/],
  ]) {
    const { status, output } = await helm(['template'], 'durable', changes);
    assert.equal(status, 1, `${JSON.stringify(changes)} was accepted`);
    assert.match(output, expected);
    assert.doesNotMatch(output, /hunter2/);
  }
});
