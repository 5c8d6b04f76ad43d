// The manual as it is installed, without the source tree around it.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { BINARY, outputOf, ROOT, tempDir } from '../lib/index.mjs';

const linksOf = (page) => [...fs.readFileSync(page, 'utf8').matchAll(/\]\(([^)#:\s]+)(?:#[^)]*)?\)/g)].map(([, to]) => to);
const leadsSomewhere = (page, link) => fs.existsSync(path.resolve(path.dirname(page), link));

test('an installed page links only to what is installed, and keeps every such link', async (t) => {
  const root = tempDir(t);
  await outputOf('cmake', ['--install', path.dirname(BINARY), '--prefix', '/usr'], { env: { DESTDIR: root } });
  const manual = path.join(root, 'usr/share/doc/cometgw');
  const names = fs.readdirSync(manual, { recursive: true }).filter((name) => name.endsWith('.md'));
  assert.ok(names.includes('docs/helper.md'));
  for (const name of names) {
    const [source, installed] = [ROOT, manual].map((folder) => path.join(folder, name));
    for (const link of linksOf(source)) assert.ok(leadsSomewhere(source, link), `${name} links to ${link}`);
    assert.deepEqual(linksOf(installed), linksOf(source).filter((link) => leadsSomewhere(installed, link)), name);
  }
});

test('the instructions for installing name each library that the set-up installs for a build', () => {
  const read = (name) => fs.readFileSync(path.join(ROOT, name), 'utf8');
  const libraries = /^setup_build\(\)[^]*?packages=\(([^)]*)/m.exec(read('tools/setup.sh'))[1].match(/\S+-dev/g);
  assert.ok(libraries.length > 5);
  assert.deepEqual(libraries.filter((library) => !read('docs/operations.md').includes(library)), []);
});
