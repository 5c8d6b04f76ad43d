// Real BlazeDS, with the four endpoints that the gateway serves too.

import path from 'node:path';

import { freePort, HOST, ROOT, setUp, startChild, tempDir } from '../lib/index.mjs';

const START = { timeout: 120_000 };

let options;

/** Resolves to the first argument of `java` for a class of java/, which is compiled if need be. */
export const javaOptions = async () => `@${await (options ??= setUp('setup_java', path.join(ROOT, 'tests/e2e/amf/java')))}`;

const elements = (settings) =>
  Object.entries(settings)
    .map(([name, value]) => `<${name}>${typeof value === 'object' ? elements(value) : value}</${name}>`)
    .join('');

const endpoint = (name, kind, settings) => `
  <channel-definition id="${name}" class="mx.messaging.channels.${kind}Channel">
    <endpoint url="http://{server.name}:{server.port}/messagebroker/${name}" class="flex.messaging.endpoints.${kind}Endpoint"/>
    ${elements({ properties: settings })}
  </channel-definition>`;

function jmsAdapter({ topic, queue }, url) {
  const context = { INITIAL_CONTEXT_FACTORY: 'org.apache.activemq.jndi.ActiveMQInitialContextFactory', PROVIDER_URL: url };
  const properties = Object.entries(context).map(([name, value]) => elements({ property: { name: `Context.${name}`, value } }));
  return {
    'destination-type': topic ? 'Topic' : 'Queue',
    'destination-jndi-name': topic ? `dynamicTopics/${topic}` : `dynamicQueues/${queue}`,
    'message-type': 'javax.jms.TextMessage',
    'connection-factory': 'ConnectionFactory',
    'connection-credentials': { username: 'guest', password: 'guest' },
    'preserve-jms-headers': false,
    // By default it looks for messages ten times a second.
    'delivery-settings': { mode: 'async' },
    'initial-context-environment': properties.join(''),
  };
}

function destination([id, { topic, queue, users }], jmsUrl) {
  const jms = (topic || queue) && { jms: jmsAdapter({ topic, queue }, jmsUrl) };
  return `
    <destination id="${id}">
      <adapter ref="${jms ? 'jms' : 'local'}"/>
      ${users ? '<security><security-constraint ref="users"/></security>' : ''}
      ${elements({ properties: { server: { 'allow-subtopics': true }, ...jms } })}
    </destination>`;
}

const services = ({ destinations, jmsUrl, streams, holdMs }) => `<?xml version="1.0" encoding="UTF-8"?>
<services-config>
  <services>
    <service id="messages" class="flex.messaging.services.MessageService">
      <adapters>
        <adapter-definition id="local" class="flex.messaging.services.messaging.adapters.ActionScriptAdapter"/>
        <adapter-definition id="jms" class="flex.messaging.services.messaging.adapters.JMSAdapter"/>
      </adapters>
      ${Object.entries(destinations).map((entry) => destination(entry, jmsUrl)).join('')}
    </service>
    <default-channels>
      <channel ref="amf"/><channel ref="amfpolling"/><channel ref="amflongpolling"/><channel ref="streamingamf"/>
    </default-channels>
  </services>
  <security>
    <login-command class="BlazeDS$Login" server="all"/>
    <security-constraint id="users"><auth-method>Custom</auth-method></security-constraint>
  </security>
  <channels>
    ${endpoint('amf', 'AMF', { 'polling-enabled': false })}
    ${endpoint('amfpolling', 'AMF', { 'polling-enabled': true })}
    ${endpoint('amflongpolling', 'AMF', { 'polling-enabled': true, 'wait-interval-millis': holdMs, 'max-waiting-poll-requests': streams })}
    ${endpoint('streamingamf', 'StreamingAMF', { 'server-to-client-heartbeat-millis': holdMs, 'max-streaming-clients': streams })}
  </channels>
  <logging><target class="flex.messaging.log.ConsoleTarget" level="Error"/></logging>
  <system><manageable>false</manageable></system>
</services-config>`;

/**
 * Resolves to `{origin, port, pid, version}`. It takes the password "secret".
 *   destinations  by name: `{topic}` or `{queue}` of the ActiveMQ at `jmsUrl`, or `{}` for none. `users` requires a login
 *   www           a folder to serve
 *   streams       how many streams, and how many held polls, there may be
 *   holdMs        how long a poll is held, and a stream stays silent
 *   jvm           more options of `java`
 */
export async function startBlazeDs(scope, { www, jvm = [], streams = 100, holdMs = 30_000, ...settings }) {
  const port = await freePort();
  const dir = tempDir(scope, { 'services-config.xml': services({ ...settings, streams, holdMs }) });
  const args = [await javaOptions(), ...jvm, 'BlazeDS', port, path.join(dir, 'services-config.xml'), www ?? tempDir(scope), streams];
  const child = startChild(scope, 'java', args, { cwd: dir });
  const [, version] = await child.waitForOutput(/^version: (.*)\n/m, START);
  return { origin: `http://${HOST}:${port}`, port, pid: child.pid, version, child };
}
