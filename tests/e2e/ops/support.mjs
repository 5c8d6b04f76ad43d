// What the tests of running and shipping the gateway share.

import path from 'node:path';

import { SignJWT } from 'jose';

import { request, ROOT, setUp, until } from '../lib/index.mjs';

export const SECRET = 'a secret of these tests, and long enough';
export const LONG = { timeout: 900_000 };

export const inRepository = (...parts) => path.join(ROOT, ...parts);

/** The path of a program from a conda-forge package. Outside CI, no conda client skips the test. */
export async function condaProgram(t, name, packageName = name) {
  if (process.env.CI !== 'true' && !(await setUp('conda_client').catch(() => '')))
    return t.skip(`${name} comes from conda-forge, and there is no micromamba, mamba or conda`);
  return path.join(await setUp('setup_conda', packageName), 'bin', name);
}

export const tokenFor = (user, secret = SECRET) =>
  new SignJWT({ sub: user }).setProtectedHeader({ alg: 'HS256' }).setExpirationTime('1h').sign(Buffer.from(secret));

export const askAdmin = ({ adminUrl }, target, options) => request(adminUrl + target, options);

export const waitUntilReady = (gateway) =>
  until('/readyz', async () => (await askAdmin(gateway, '/readyz')).status === 200);

export async function waitForMetric(gateway, name, labels, expected) {
  let value;
  const what = () => `${name} ${JSON.stringify(labels)} to be ${expected}, not ${value}`;
  await until(what, async () => (value = await gateway.metric(name, labels)) === expected);
}
