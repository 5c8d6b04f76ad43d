import fs from 'node:fs';
import path from 'node:path';

import { outputOf } from './child.mjs';
import { tempDir } from './scope.mjs';

/**
 * A self-signed certificate, which is also its own authority. Resolves to `{cert, key}` (PEM text) and
 * `{certFile, keyFile}`. `names` are subject alternative names; `rsa: true` suits peers without elliptic curves.
 */
export async function makeCertificate(scope, { names = ['DNS:localhost', 'IP:127.0.0.1'], rsa = false } = {}) {
  const dir = tempDir(scope);
  const [certFile, keyFile] = [path.join(dir, 'cert.pem'), path.join(dir, 'key.pem')];
  await outputOf('openssl', [
    ...['req', '-x509', '-nodes', '-days', '2', '-subj', '/CN=cometgw test'],
    ...(rsa ? ['-newkey', 'rsa:2048'] : ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1']),
    ...['-addext', `subjectAltName=${names.join(',')}`, '-out', certFile, '-keyout', keyFile],
  ]);
  return { certFile, keyFile, cert: fs.readFileSync(certFile, 'utf8'), key: fs.readFileSync(keyFile, 'utf8') };
}
