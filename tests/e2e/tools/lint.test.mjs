// `tools/lint includes` on small trees, each of which breaks one rule.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { ROOT, tempDir } from '../lib/index.mjs';

const include = (...headers) => headers.map((header) => `#include "${header}"\n`).join('');

const SOUND = {
  'gateway/CMakeLists.txt': 'foreach(folder history router core protocol)\n',
  'gateway/history/migrate.c': '/* Format 1 held Bayeux messages. */\n',
  'gateway/router/route.h': '',
  'gateway/core/session.c': include('core/session.h', 'core/outbox.h'),
  'gateway/protocol/bayeux/a.c': include('protocol/bayeux/a.h', 'protocol/bayeux/b.h', 'core/session.h'),
  'gateway/protocol/bayeux/b.h': include('protocol/bayeux/c.h'),
  'gateway/protocol/rest/stream.c': include('protocol/protocol.h'),
  'mapping/table.c': include('mapping/table.h', 'mapping/span.h'),
};

function lint(t, files) {
  const root = tempDir(t, { ...SOUND, ...files });
  fs.cpSync(path.join(ROOT, 'tools'), path.join(root, 'tools'), { recursive: true });
  return spawnSync(path.join(root, 'tools/lint'), ['includes'], { encoding: 'utf8' });
}

test('a sound tree passes', (t) => {
  const { status, stdout, stderr } = lint(t, {});
  assert.deepEqual({ status, output: stdout + stderr }, { status: 0, output: '' });
});

for (const [file, header, members] of [
  ['gateway/core/outbox.c', 'core/session.h', ['core/outbox', 'core/session']],
  ['gateway/protocol/bayeux/c.c', 'protocol/bayeux/a.h', ['a', 'b', 'c'].map((name) => `protocol/bayeux/${name}`)],
  ['mapping/span.h', 'mapping/table.h', ['mapping/span', 'mapping/table']],
]) {
  test(`a circle through ${file} fails, and its members are named`, (t) => {
    const { status, stdout } = lint(t, { [file]: include(header) });
    assert.equal(status, 1);
    assert.deepEqual(stdout.split('circle:')[1].trim().split(' ').sort(), members);
  });
}

for (const [file, text, complaint] of [
  ['gateway/protocol/rest/stream.h', include('protocol/bayeux/b.h'), /no protocol includes another/],
  ['gateway/core/outbox.c', 'const char *channel = "/meta/connect";\n', /know nothing of Bayeux/],
  ['gateway/router/route.c', 'const char *tail = ",\\"ext\\":{";\n', /know nothing of Bayeux/],
  ['gateway/history/store.c', '/* A row is a Bayeux message. */\n', /know nothing of Bayeux/],
]) {
  test(`a protocol that leaks into ${file} fails`, (t) => {
    const { status, stdout } = lint(t, { [file]: text });
    assert.equal(status, 1);
    assert.match(stdout, complaint);
    assert.ok(stdout.includes(`${file}:1:`), stdout);
  });
}
