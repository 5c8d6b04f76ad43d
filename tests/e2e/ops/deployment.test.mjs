// The compose files, the manifests and the release workflow, as far as they can be tried without an engine.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { cometgw, freePort, makeCertificate, openSession, outputOf, prepareGateway, tempDir } from '../lib/index.mjs';
import { condaProgram, inRepository } from './support.mjs';

async function assertPassesCheck(env) {
  const { status, output } = await cometgw(['check'], { env });
  assert.equal(status, 0, output);
}

for (const broker of ['activemq', 'rabbitmq']) {
  test(`the demo's compose file for ${broker} is valid, and its gateway takes its page's tokens`, async (t) => {
    const compose = await condaProgram(t, 'docker-compose');
    if (!compose) return;
    const file = inRepository(`docker/compose.${broker}.yaml`);
    const { services } = JSON.parse(await outputOf(compose, ['--file', file, 'config', '--format', 'json']));
    for (const { build, volumes = [] } of Object.values(services)) {
      for (const { type, source } of volumes) assert.ok(type !== 'bind' || fs.existsSync(source), source);
      if (!build) continue;
      const recipe = fs.readFileSync(path.join(build.context, build.dockerfile), 'utf8');
      if (build.target) assert.match(recipe, new RegExp(`AS ${build.target}$`, 'm'));
      for (const [, sources] of recipe.matchAll(/^COPY (?!--from)(.*) \S+$/gm))
        for (const source of sources.split(' ')) assert.ok(fs.existsSync(path.join(build.context, source)), source);
    }

    const { environment, volumes } = services.gateway;
    const env = { ...environment };
    const gateway = await prepareGateway(t, {}, { env });
    gateway.write(fs.readFileSync(volumes.find(({ target }) => target === env.COMETGW_CONFIG).source, 'utf8'));
    const site = path.join(gateway.dir, 'www');
    await outputOf(process.execPath, [inRepository('docker/demo/page.mjs'), site], { env: services.page.environment });
    await assertPassesCheck(Object.assign(env, { COMETGW_CONFIG: gateway.file }));

    Object.assign(env, { LISTEN: `127.0.0.1:${gateway.port}`, BROKER_URL: `amqp://127.0.0.1:${await freePort()}` });
    await gateway.start();
    const links = [...(await gateway.request('/')).text.matchAll(/"\/?([\w/]+\.(?:js|css))"/g)];
    assert.ok(links.length > 0);
    for (const [, link] of links) assert.equal((await gateway.request(`/${link}`)).status, 200, link);
    await openSession(t, gateway, { token: JSON.parse((await gateway.request('/tokens.json')).text).alice });
  });
}

test('the configuration in the built manifests passes `check`, with the files that the pod mounts', async (t) => {
  const kustomize = await condaProgram(t, 'kustomize');
  if (!kustomize) return;
  const manifests = await outputOf(kustomize, ['build', inRepository('docker/kubernetes')]);
  const [, block] = /^ {2}cometgw\.yaml: \|\n((?: {4}.*\n)+)/m.exec(manifests);
  const secrets = manifests.match(/(?<= path: )secrets\/\S+/g).map((name) => [name, 'a secret of this test\n']);
  const dir = tempDir(t, { 'cometgw.yaml': block.replace(/^ {4}/gm, ''), ...Object.fromEntries(secrets) });
  await assertPassesCheck({ COMETGW_CONFIG: path.join(dir, 'cometgw.yaml'), POD_NAME: 'cometgw-0' });
  assert.match(block, /^ +trusted_proxies: \[\]$/m, 'the user names the proxies');
});

test("the package's configuration passes `check`, and so does what it has in comments", async (t) => {
  const file = inRepository('packaging/cometgw.yaml');
  await assertPassesCheck({ COMETGW_CONFIG: file });

  const { cert, key } = await makeCertificate(t);
  const uncommented = fs.readFileSync(file, 'utf8').replace(/^( *)# (?=[ -]*[a-z_]+:)/gm, '$1');
  assert.match(uncommented, /^tls:/m);
  const dir = tempDir(t, { 'cometgw.yaml': uncommented, 'cert.pem': cert, 'key.pem': key });
  await assertPassesCheck({ COMETGW_CONFIG: path.join(dir, 'cometgw.yaml'), ADMIN_TOKEN: 'a token of this test' });
});

test('actionlint accepts the workflows', async (t) => {
  const actionlint = await condaProgram(t, 'actionlint');
  const workflows = ['ci', 'release'].map((name) => inRepository(`.github/workflows/${name}.yml`));
  if (actionlint) await outputOf(actionlint, workflows);
});
