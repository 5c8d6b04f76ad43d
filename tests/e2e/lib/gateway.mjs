// The gateway under test. A sanitizer report, a crash or a bad exit fails the test that owns it.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { Child, run } from './child.mjs';
import { request } from './http.mjs';
import { freePort, HOST } from './ports.mjs';
import { defer, ROOT, tempDir } from './scope.mjs';

export const BINARY = path.resolve(process.env.COMETGW ?? path.join(ROOT, 'build/cometgw'));

/** A local route on which anyone may do anything. */
export const OPEN_ROUTE = { channel: '/**', subscribe: 'anyone', publish: 'anyone' };

const SANITIZER_REPORT = /^.*(ERROR: \w+Sanitizer|WARNING: ThreadSanitizer|runtime error:)[^]*/m;

function assertNoReport({ output }) {
  const report = SANITIZER_REPORT.exec(output);
  if (report) assert.fail(`sanitizer report:\n${report[0].slice(0, 8000)}`);
}

/** `env`, with what the developer's own shell might say to the gateway removed. */
function isolated(env) {
  const stray = Object.keys(process.env).filter((name) => /^COMETGW_|_proxy$/i.test(name));
  return { ...Object.fromEntries(stray.map((name) => [name, undefined])), ...env };
}

/** Runs `cometgw ...args` to its end, and resolves to `{status, stdout, stderr, output}`. */
export async function cometgw(args, { env, ...options } = {}) {
  const result = await run(BINARY, args, { env: isolated(env), ...options });
  assertNoReport(result);
  assert.ok([0, 1, 2].includes(result.status), `cometgw ended with ${result.status}:\n${result.output}`);
  return result;
}

export class Gateway {
  /** The running process, or the last one. */
  child;
  #options;
  #exitSeen = false;

  constructor(dir, settings, options) {
    this.dir = dir;
    this.file = path.join(dir, 'cometgw.yaml');
    this.port = Number(settings.listen.split(':').at(-1));
    this.origin = `${settings.tls ? 'https' : 'http'}://${HOST}:${this.port}`;
    this.url = this.origin + (settings.path ?? '/cometd');
    this.adminUrl = settings.admin && `http://${settings.admin.listen}`;
    this.ca = options.certificate?.cert;
    this.#options = options;
    this.write(settings);
  }

  get pid() {
    return this.child.pid;
  }

  /** What the current process has logged. */
  get log() {
    return this.child.output;
  }

  /** Resolves to the match. `{from: gateway.log.length}`, taken beforehand, leaves out older lines. */
  waitForLog(pattern, options) {
    return this.child.waitForOutput(pattern, options);
  }

  /** Replaces the file in one step. `changes` replaces top-level settings; a string is the whole file. */
  write(changes) {
    const isText = typeof changes === 'string';
    if (!isText) this.settings = { ...this.settings, ...changes };
    fs.writeFileSync(`${this.file}.new`, isText ? changes : JSON.stringify(this.settings, null, 2));
    fs.renameSync(`${this.file}.new`, this.file);
  }

  /** Resolves once its ports accept connections. Links to a broker may still be attaching. */
  async start() {
    const { args = ['-c', this.file], env, prefix = [] } = this.#options;
    const [command, ...rest] = [...prefix, BINARY, ...args];
    this.child = new Child(command, rest, { env: isolated(env), cwd: this.dir });
    this.#exitSeen = false;
    await this.child.waitForPort(this.port);
    if (this.adminUrl) await this.child.waitForPort(Number(new URL(this.adminUrl).port));
    return this;
  }

  /** For a test that sends the signal itself. Fails unless the gateway ends with `status`. */
  async waitForExit(status = 0) {
    this.#exitSeen = true;
    await this.child.waitForExit();
    assertNoReport(this.child);
    assert.equal(this.child.status, status, `cometgw ended with ${this.child.status}:\n${this.log.slice(-4000)}`);
  }

  /** Drains it, and expects exit 0. With SIGKILL it is a crash, and expects that. */
  async stop(signal = 'SIGTERM') {
    assertNoReport(this.child);
    this.child.signal(signal);
    await this.waitForExit(signal === 'SIGKILL' ? signal : 0);
  }

  /** Stops it, applies `changes` as `write` does, and starts it on the same ports and folder. */
  async restart(changes = {}, signal = 'SIGTERM') {
    await this.stop(signal);
    this.write(changes);
    await this.start();
  }

  /** Applies `changes` as `write` does and sends SIGHUP. Resolves to the log's line on the outcome. */
  async reload(changes = {}) {
    const from = this.log.length;
    this.write(changes);
    this.child.signal('SIGHUP');
    const [line] = await this.waitForLog(/^.*reload.*(?=\n)/im, { from });
    return line;
  }

  /** Runs `cometgw COMMAND -c FILE ...args`. */
  run(command, ...args) {
    return cometgw([command, '-c', this.file, ...args], { env: this.#options.env });
  }

  /** A request to the main port; `target` starts with a slash. */
  request(target, options) {
    return request(this.origin, { path: target, ca: this.ca, ...options });
  }

  /** The sum of a metric's samples that have all of `labels`. Needs `admin`. */
  async metric(name, labels = {}) {
    const { text } = await request(`${this.adminUrl}/metrics`);
    const pairs = Object.entries(labels).map(([label, value]) => `${label}="${value}"`);
    return text
      .split('\n')
      .filter((line) => line.split(/[{ ]/, 1)[0] === name && pairs.every((pair) => line.includes(pair)))
      .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  /** The end of its scope. */
  async close() {
    try {
      if (this.child && !this.#exitSeen) await this.stop();
    } finally {
      this.child?.killGroup();
    }
  }
}

/**
 * A gateway that has its file and ports, but is not started. `settings` is the configuration; `listen`,
 * `workers`, `drain` and `routes` have defaults, and `admin` (`true` will do) is given a port. Options:
 *   files        relative names and contents, written beside the configuration
 *   certificate  from makeCertificate, to serve TLS
 *   env, args    more variables; arguments instead of `-c FILE`
 *   prefix       a command that becomes the gateway, such as `['prlimit', '--nofile=64']`
 */
export async function prepareGateway(scope, settings = {}, options = {}) {
  const { certificate, files } = options;
  const complete = {
    listen: `${HOST}:${await freePort()}`,
    workers: 2,
    drain: '1s',
    routes: [OPEN_ROUTE],
    ...(process.env.FAST_PATH === 'off' && { http_fast_path: false }),
    ...(process.env.IO_URING === 'off' && { io_uring: false }),
    ...(certificate && { tls: { cert: certificate.certFile, key: certificate.keyFile } }),
    ...settings,
    ...(settings.admin && { admin: { listen: `${HOST}:${await freePort()}`, ...settings.admin } }),
  };
  const gateway = new Gateway(tempDir(scope, files), complete, options);
  defer(scope, () => {
    if (scope.error && gateway.child) scope.diagnostic(`the gateway's log:\n${gateway.log.slice(-4000)}`);
    return gateway.close();
  });
  return gateway;
}

/** `prepareGateway`, and started. */
export async function startGateway(scope, settings, options) {
  return (await prepareGateway(scope, settings, options)).start();
}
