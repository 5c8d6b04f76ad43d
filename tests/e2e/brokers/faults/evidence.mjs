// What a round of the fault test leaves in a folder, whether it passes, fails or is interrupted:
//
//   report.json               the counts, and each broken promise
//   faults.log                when each fault struck
//   gateway.log, broker.log   what each process logged
//   ROUTE.trace               what the route's clients got and heard, in order

import fs from 'node:fs';
import path from 'node:path';

import { broker } from '../stage.mjs';

const mapValues = (object, make) => Object.fromEntries(Object.entries(object).map(([key, item]) => [key, make(item)]));

export class Evidence {
  /** How many faults of each kind have struck. */
  #faults = {};
  #timeline = [];
  #processes = { gateway: new Set(), broker: new Set() };
  /** Why the round did not reach its end, until it has. */
  unfinished = 'it was interrupted';

  constructor(folder, world) {
    Object.assign(this, { folder, world });
    fs.mkdirSync(folder, { recursive: true });
  }

  /** Call it before each fault, which may replace a process. */
  note(line) {
    this.#timeline.push(`${new Date().toISOString()} ${line}\n`);
    this.#processes.broker.add(broker.child);
    if (this.world.gateway) this.#processes.gateway.add(this.world.gateway.child);
  }

  count(fault) {
    this.#faults[fault] = (this.#faults[fault] ?? 0) + 1;
  }

  /** Writes the files, and returns the report. In an unfinished round, a missing message may still be on its way. */
  save() {
    this.note(this.unfinished ?? 'the end');
    const { ledgers } = this.world;
    const broken = Object.entries(ledgers).flatMap(([name, { violations }]) => violations.map((v) => `${name}: ${v}`));
    const violations = this.unfinished ? [`the round did not finish: ${this.unfinished}`, ...broken] : broken;
    const report = { faults: this.#faults, routes: mapValues(ledgers, ({ counts }) => counts), violations };

    const write = (name, text) => fs.writeFileSync(path.join(this.folder, name), text);
    write('report.json', JSON.stringify(report, null, 2));
    write('faults.log', this.#timeline.join(''));
    for (const [name, children] of Object.entries(this.#processes))
      write(`${name}.log`, [...children].map(({ pid, output }) => `--- process ${pid}\n${output}`).join(''));
    for (const [name, { trace }] of Object.entries(ledgers)) write(`${name}.trace`, trace);
    return report;
  }
}
