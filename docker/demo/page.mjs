// page.mjs DIR: lays the demo's site out in DIR, with a token for each account signed by TOKEN_SECRET.

import fs from 'node:fs';
import path from 'node:path';

import { SignJWT } from 'jose';

const site = process.argv[2];
const copy = (from, to) =>
  fs.cpSync(new URL(`../../${from}`, import.meta.url), path.join(site, to), { recursive: true });

copy('examples/desk/www', '.');
copy('examples/common', 'common');
copy('node_modules/cometd', 'vendor/cometd');

const tokens = {};
for (const account of ['alice', 'bob']) {
  tokens[account] = await new SignJWT({ sub: account, account })
    .setProtectedHeader({ alg: 'HS256' })
    .setExpirationTime('24h')
    .sign(Buffer.from(process.env.TOKEN_SECRET));
}
fs.writeFileSync(path.join(site, 'tokens.json'), JSON.stringify(tokens));
