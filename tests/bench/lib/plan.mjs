// The command line: what to run, how long, and whether the results go into the manual.

import path from 'node:path';
import { parseArgs } from 'node:util';

import { SERVERS } from './servers.mjs';
import { ALL, REAL } from './transports.mjs';

const WORKLOADS = ['A', 'B', 'C', 'D', 'E', 'F', 'amf', 'storm', 'identity', 'persistence', 'scaling'];

const USAGE = `usage: tests/bench/run [MODE] [OPTION...]

Modes
  (none)    measure everything, in about 45 minutes, and write docs/performance.md as the results come
  targets   the same for the rows of the main targets and of the README, in under 20 minutes
  long      everything with longer windows and more rounds, in over two hours
  toy       run the workloads at toy size, to check that every message arrives; no figures are kept.
            It leaves out identity, Bun, Centrifugo and BlazeDS unless they are named
  report    measure nothing; rewrite the tables and charts from the saved results

Options; a list has commas
  --workloads LIST    ${WORKLOADS.join(', ')}
  --transports LIST   ${ALL.join(', ')}
  --servers LIST      ${Object.keys(SERVERS).join(', ')} (for A, B, E, F and amf)
  --baseline COMMIT   build that commit too, and run A and B on it beside the peers
  --against BINARY    A and B, or the storm, beside another cometgw instead of the peers
  --against limits    the same, with every limit on shares on, and off
  --against identity  A and a handshake, with events and 10,000 revocations, and with neither
  --rounds N          turns of each server
  --seconds N         length of a turn
  --warm-up N         the most seconds that a JVM gets to finish compiling, at each rate
  --profile           also find out with perf where the gateway's time goes
  --print             leave the manual alone, as --servers and --against do

COMETGW names another binary than a fresh release build.`;

const MEASURE = { rounds: 5, seconds: 1.5, warmUp: 60, patienceMs: 1000 };

const MODES = {
  measure: MEASURE,
  targets: { ...MEASURE, seconds: 1, workloads: ['A', 'B', 'F', 'storm', 'identity'], transports: REAL },
  long: { rounds: 7, seconds: 6, warmUp: 180, patienceMs: 2000 },
  toy: {
    rounds: 1,
    seconds: 0.15,
    warmUp: 0,
    patienceMs: 30_000,
    toy: true,
    workloads: WORKLOADS.filter((workload) => workload !== 'identity'),
    servers: Object.keys(SERVERS).filter((name) => !SERVERS[name].heavy),
  },
  report: { reportOnly: true },
};

/** What `--against` makes of a plan, and the workloads that it allows. */
function pairing(against) {
  if (!against) return { known: WORKLOADS };
  if (against === 'identity') return { against, known: [against], workloads: [against] };
  const other = against === 'limits' ? against : path.resolve(against);
  return { against: other, known: ['A', 'B', 'storm'], workloads: ['A', 'B'], transports: REAL };
}

function chosen(option, text, known, otherwise = known) {
  const find = (word) => known.find((name) => name.toLowerCase() === word.trim().toLowerCase());
  const unknown = text?.split(',').find((word) => !find(word));
  if (unknown !== undefined) throw new Error(`--${option} takes ${known.join(', ')}, not "${unknown}"`);
  return text?.split(',').map(find) ?? otherwise;
}

function positive(option, text, otherwise) {
  if (text !== undefined && !(Number(text) > 0)) throw new Error(`--${option} takes a number above 0, not "${text}"`);
  return Number(text ?? otherwise);
}

function parse(args) {
  const [text, flag] = [{ type: 'string' }, { type: 'boolean' }];
  const choices = { workloads: text, transports: text, servers: text, against: text, baseline: text };
  const options = { ...choices, rounds: text, seconds: text, 'warm-up': text, profile: flag, print: flag };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const name = positionals.join(' ') || 'measure';
  if (!Object.hasOwn(MODES, name)) throw new Error(`there is no mode "${name}"`);
  if (values.against && values.baseline) throw new Error('--against and --baseline do not go together');
  const { known, ...mode } = { ...MODES[name], ...pairing(values.against) };
  return {
    ...mode,
    baseline: values.baseline,
    workloads: chosen('workloads', values.workloads, known, mode.workloads),
    transports: chosen('transports', values.transports, ALL, mode.transports),
    servers: chosen('servers', values.servers, Object.keys(SERVERS), mode.servers),
    rounds: positive('rounds', values.rounds, mode.rounds),
    seconds: positive('seconds', values.seconds, mode.seconds),
    warmUp: positive('warm-up', values['warm-up'], mode.warmUp),
    profile: values.profile,
    publishes: !(mode.toy || mode.against || values.servers || values.print),
    command: ['tests/bench/run', ...args].join(' '),
  };
}

/** Ends the process on `--help`, or if the arguments are wrong. */
export function readPlan(args) {
  if (args.includes('--help')) {
    console.log(USAGE);
    process.exit(0);
  }
  try {
    return parse(args);
  } catch (failure) {
    console.error(`${failure.message}\n\n${USAGE}`);
    process.exit(2);
  }
}
