// The manual and the examples against the program. UPDATE=1 rewrites what is made from the key table.

import assert from 'node:assert/strict';
import { createPublicKey } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import Ajv from 'ajv';
import yaml from 'js-yaml';

import { cometgw, fileScope, makeCertificate, ROOT, tempDir } from '../lib/index.mjs';

const SECRET = 'a secret of more than thirty-two bytes';
const { cert, key } = await makeCertificate(fileScope());

const read = (name) => fs.readFileSync(path.join(ROOT, name), 'utf8');

function filesUnder(folder) {
  return fs.readdirSync(path.join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = path.join(folder, entry.name);
    if (!entry.isDirectory()) return [name];
    return /^(\.|build|node_modules$)/.test(entry.name) ? [] : filesUnder(name);
  });
}

/** Each `yaml` block of a page, which may be indented in a list. */
function blocksOf(name) {
  const page = read(name);
  return [...page.matchAll(/^( *)```yaml\n([^]*?)^\1```$/gm)].map(({ 1: indent, 2: text, index }) => ({
    name: `${name}:${page.slice(0, index).split('\n').length}`,
    text: text.replace(new RegExp(`^${indent}`, 'gm'), ''),
  }));
}

const files = filesUnder('.');
const samples = [
  ...files.filter((name) => name.endsWith('.md')).flatMap(blocksOf),
  ...files.filter((name) => path.basename(name) === 'cometgw.yaml').map((name) => ({ name, text: read(name) })),
];

/** What the file that a key names would hold on a real machine. */
function contentsFor(name) {
  if (/^(cert|ca)(_file)?$/.test(name)) return cert;
  if (/^key(_file)?$/.test(name)) return key;
  if (/^public_key(_file)?$/.test(name)) return createPublicKey(key).export({ type: 'spki', format: 'pem' });
  return name.endsWith('_file') ? SECRET : undefined;
}

/** The sample, beside made-up files for the paths that it names. An absolute path is made relative. */
function stage(scope, text) {
  const made = {};
  const paths = /\b(cert|key|ca|public_key|\w+_file|static|data_dir): "?([\w./-]+)"?/g;
  const staged = text.replace(paths, (_, name, given) => {
    const local = given.replace(/^[./]+/, '');
    if (name === 'static') made[`${local}/index.html`] = '';
    else if (contentsFor(name)) made[local] = contentsFor(name);
    return `${name}: ${local}`;
  });
  return path.join(tempDir(scope, { ...made, 'sample.yaml': staged }), 'sample.yaml');
}

function valueFor(variable) {
  if (/URL$/.test(variable)) return 'amqp://mq.example.com';
  return /SECRET|TOKEN|PASSWORD/.test(variable) ? SECRET : 'name';
}

/** A variable with a default is emptied, so that the default is what gets checked. */
function variablesOf(text) {
  const uses = [...text.matchAll(/\$\{(\w+)(:-)?/g)];
  return Object.fromEntries(uses.map(([, name, hasDefault]) => [name, hasDefault ? '' : valueFor(name)]));
}

function assertCurrent(name, expected) {
  if (process.env.UPDATE) fs.writeFileSync(path.join(ROOT, name), expected);
  assert.equal(read(name), expected, `${name} is out of date; run this test with UPDATE=1`);
}

test('the reference and the schema are those of the key table', async () => {
  const [prose] = read('docs/configuration.md').split(/^### Top level$/m);
  assertCurrent('docs/configuration.md', prose + (await cometgw(['reference'])).stdout);
  assertCurrent('docs/cometgw.schema.json', (await cometgw(['schema'])).stdout);
});

test('the manual names every command, flag and variable of --help', async () => {
  const { stdout } = await cometgw(['--help']);
  const commands = [.../^Commands:\n([^]*?)\n\n/m.exec(stdout)[1].matchAll(/^ {2}(\w+)/gm)];
  const words = [...stdout.match(/--[a-z-]+|COMETGW_\w+/g), ...commands.map(([, name]) => `cometgw ${name}`)];
  const page = read('docs/configuration.md');
  assert.deepEqual(
    words.filter((word) => !page.includes(word)),
    ['--help', '--version'],
  );
});

test('every configuration in the manual and the examples passes check, without a warning', async (t) => {
  assert.ok(samples.length >= 10, `only ${samples.length} samples were found`);
  const complaints = [];
  for (const { name, text } of samples) {
    const { status, stderr } = await cometgw(['check', '-c', stage(t, text)], { env: variablesOf(text) });
    if (status !== 0 || stderr) complaints.push(`${name}: ${stderr}`);
  }
  assert.deepEqual(complaints, []);
});

test('explain prints what the manual shows', async (t) => {
  const [{ text }] = blocksOf('docs/routes.md');
  const { stdout } = await cometgw(['explain', '-c', stage(t, text), '/prices/ACME']);
  assert.equal(stdout, /^```text\n([^]*?)^```/m.exec(read('docs/routes.md'))[1]);
});

test('the schema takes those configurations, and finds mistakes', () => {
  const validate = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(read('docs/cometgw.schema.json')));
  for (const { name, text } of samples) {
    assert.ok(validate(yaml.load(text)), `${name}: ${JSON.stringify(validate.errors)}`);
  }
  const mistakes = [
    { wrokers: 2 },
    { workers: 'many' },
    { drain: 10 },
    { log: { level: 'loud' } },
    { brokers: { main: { user: 'a' } } },
    { routes: [{ topic: 'a' }] },
    { routes: [{ channel: '/a', subscribe: ['everybody'] }] },
    { routes: [{ channel: '/a', reply: { timout: '1s' } }] },
  ];
  assert.deepEqual(
    mistakes.filter((mistake) => validate(mistake)),
    [],
  );
});
