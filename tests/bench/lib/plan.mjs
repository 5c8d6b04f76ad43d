// The command line: what to run, how long, and whether the results go into the manual.

import path from 'node:path';
import { parseArgs } from 'node:util';

import { SERVERS } from './servers.mjs';
import { ALL, REAL } from './transports.mjs';

const WORKLOADS = ['A', 'B', 'C', 'D', 'E', 'persistence', 'scaling'];

const USAGE = `usage: tests/bench/run [MODE] [OPTION...]

Modes
  (none)   measure, in about 20 minutes, and write docs/performance.md as the results come
  long     the same with longer windows and more rounds, in about an hour
  toy      run each workload at toy size, to check that every message arrives; no figures are kept
  report   measure nothing; rewrite the tables and charts from the saved results

Options; a list has commas
  --workloads LIST    ${WORKLOADS.join(', ')}
  --transports LIST   ${ALL.join(', ')}
  --servers LIST      ${Object.keys(SERVERS).join(', ')} (for A, B and E; the manual is left alone)
  --against BINARY    A and B beside another cometgw, instead of the peers (the manual is left alone)
  --against limits    the same, with every limit on shares on, and off
  --rounds N          turns of each server
  --seconds N         length of a turn
  --warm-up N         the most seconds that a JVM gets to finish compiling, at each rate
  --profile           also show where perf finds the gateway's time (the manual is left alone)
  --print             leave the manual alone

COMETGW names another binary than a fresh release build.`;

const MODES = {
  measure: { rounds: 5, seconds: 1.5, warmUp: 60, patienceMs: 1000 },
  long: { rounds: 7, seconds: 6, warmUp: 180, patienceMs: 2000 },
  toy: { rounds: 1, seconds: 0.15, warmUp: 0, patienceMs: 30_000, toy: true },
  report: { reportOnly: true },
};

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
  const lists = { workloads: text, transports: text, servers: text };
  const options = { ...lists, against: text, rounds: text, seconds: text, 'warm-up': text, profile: flag, print: flag };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const name = positionals.join(' ') || 'measure';
  if (!Object.hasOwn(MODES, name)) throw new Error(`there is no mode "${name}"`);
  const mode = MODES[name];
  const { against } = values;
  const usualServers = Object.keys(SERVERS).filter((server) => !(mode.toy && SERVERS[server].heavy));
  return {
    ...mode,
    against: against && (against === 'limits' ? against : path.resolve(against)),
    workloads: chosen('workloads', values.workloads, against ? ['A', 'B'] : WORKLOADS),
    transports: chosen('transports', values.transports, ALL, against ? REAL : ALL),
    servers: chosen('servers', values.servers, Object.keys(SERVERS), usualServers),
    rounds: positive('rounds', values.rounds, mode.rounds),
    seconds: positive('seconds', values.seconds, mode.seconds),
    warmUp: positive('warm-up', values['warm-up'], mode.warmUp),
    profile: values.profile,
    publishes: !(mode.toy || against || values.servers || values.profile || values.print),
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
