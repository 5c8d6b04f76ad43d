// A certificate that OpenSSL reads, and that GnuTLS cannot serve.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { cometgw, makeCertificate, openSession, outputOf, startGateway, tempDir } from '../lib/index.mjs';

test('a brainpool key is refused by a reload, by check and at the start, and TLS goes on', async (t) => {
  const dir = tempDir(t);
  const tls = { cert: `${dir}/cert.pem`, key: `${dir}/key.pem` };
  await outputOf('openssl', [
    ...['req', '-x509', '-nodes', '-subj', '/CN=localhost', '-out', tls.cert, '-keyout', tls.key],
    ...['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:brainpoolP256r1'],
  ]);
  const gateway = await startGateway(t, {}, { certificate: await makeCertificate(t) });
  assert.match(await gateway.reload({ tls }), /GnuTLS/);
  await openSession(t, gateway);
  for (const { status, output } of [await gateway.run('check'), await cometgw(['-c', gateway.file])]) {
    assert.equal(status, 2);
    assert.match(output, /GnuTLS.*P-256/);
  }
});
