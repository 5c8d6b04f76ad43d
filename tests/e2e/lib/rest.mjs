// Requests to /publish and /stream. Each parameter, and each response, must be one that docs/openapi.yaml describes.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';

import Ajv from 'ajv/dist/2020.js';
import YAML from 'yaml';

import { openRequest, readAll } from './http.mjs';
import { ROOT } from './scope.mjs';
import { within } from './wait.mjs';

export const API = YAML.parse(fs.readFileSync(path.join(ROOT, 'docs/openapi.yaml'), 'utf8'));
const ajv = new Ajv({ strict: false });

const resolve = (node) => (node?.$ref ? API.components.responses[path.basename(node.$ref)] : node);

function assertFits(schema, value) {
  assert.ok(ajv.validate({ ...schema, components: API.components }, value), `${value}: ${ajv.errorsText()}`);
}

/** The names of an operation's parameters, with those of its tokens. */
export function parametersOf(name, method) {
  const { parameters: shared = [], [method]: operation } = API.paths[name];
  const schemes = (operation.security ?? API.security).flatMap(Object.keys).map((id) => API.components.securitySchemes[id]);
  return [...shared, ...(operation.parameters ?? []), ...schemes.filter((scheme) => scheme.in === 'query')];
}

/** Resolves to `{status, headers, text}`. Of a stream, `text` is only the first piece. */
export async function call({ url }, method, name, { query = {}, headers, body } = {}) {
  const search = new URLSearchParams(query);
  const known = parametersOf(name, method).map((parameter) => parameter.name);
  for (const key of search.keys()) assert.ok(known.includes(key), `${key} is not described`);

  const options = { method: method.toUpperCase(), headers, body };
  const response = await within(`the head of ${name}`, openRequest(`${url}${name}?${search}`, options));
  const [type] = response.headers['content-type'].split(';');
  const reading = type === 'text/event-stream' ? once(response, 'data') : readAll(response);
  const text = String(await within(`the body of ${name}`, reading));
  response.destroy();

  const described = resolve(API.paths[name][method].responses[response.statusCode]);
  assert.ok(described?.content[type], `${response.statusCode} ${type} is not described: ${text}`);
  assertFits(described.content[type].schema, type === 'application/json' ? JSON.parse(text) : text);
  for (const [header, { schema }] of Object.entries(described.headers ?? {})) {
    assertFits(schema, response.headers[header.toLowerCase()]);
  }
  return { status: response.statusCode, headers: response.headers, text };
}

/** Publishes `data` as JSON. Options: `token`, `key`, `headers`, and `body` to send in place of the data. */
export function post(target, channel, data, { token, key, headers, body = JSON.stringify(data) } = {}) {
  const all = {
    'Content-Type': 'application/json',
    ...(token && { Authorization: `Bearer ${token}` }),
    ...(key !== undefined && { 'Idempotency-Key': key }),
    ...headers,
  };
  return call(target, 'post', '/publish', { query: { channel }, headers: all, body });
}
