// A real Keycloak on loopback, with its data in memory.

import assert from 'node:assert/strict';
import path from 'node:path';

import { freePort, HOST, isListening, request, startChild, until } from '../e2e/lib/index.mjs';

export const PASSWORD = 'a-password-for-tests';
const timeout = 120_000;

/** `admin(method, path, body)` calls the admin API below /admin/realms, and resolves to its JSON. */
export async function startKeycloak(scope) {
  const port = await freePort();
  const url = `http://${HOST}:${port}`;
  const env = {
    KC_BOOTSTRAP_ADMIN_USERNAME: 'admin',
    KC_BOOTSTRAP_ADMIN_PASSWORD: PASSWORD,
    JAVA_OPTS_APPEND: '-XX:TieredStopAtLevel=1',
  };
  const flags = ['start-dev', '--db=dev-mem', `--http-host=${HOST}`, `--http-port=${port}`];
  const child = startChild(scope, path.join(process.env.KEYCLOAK_HOME, 'bin/kc.sh'), flags, { env });
  await child.waitForOutput(/Created temporary admin user/, { timeout: 600_000 });
  await until(
    'Keycloak to be ready',
    async () => (await isListening(port)) && (await request(`${url}/realms/master`, { timeout })).status === 200,
    { timeout, interval: 500 },
  );

  async function call(target, options) {
    const { status, text } = await request(url + target, { timeout, ...options });
    assert.ok(status < 300, `${target}: ${status} ${text}`);
    return text && JSON.parse(text);
  }

  // The admin's token lives for a minute.
  let token;
  let renewAt = 0;
  async function admin(method, target, body) {
    if (Date.now() >= renewAt) {
      renewAt = Date.now() + 20_000;
      const form = new URLSearchParams({
        grant_type: 'password',
        client_id: 'admin-cli',
        username: 'admin',
        password: PASSWORD,
      });
      const headers = { 'Content-Type': 'application/x-www-form-urlencoded' };
      token = (await call('/realms/master/protocol/openid-connect/token', { headers, body: String(form) }))
        .access_token;
    }
    const text = body ? JSON.stringify(body) : '';
    const headers = {
      Authorization: `Bearer ${token}`,
      'Content-Type': 'application/json',
      'Content-Length': Buffer.byteLength(text),
    };
    return call(`/admin/realms${target}`, { method, headers, body: text });
  }
  return { url, admin };
}
