// The samples of docs/security.md, so that tests run what its readers copy.

import fs from 'node:fs';
import path from 'node:path';

import yaml from 'js-yaml';

import { ROOT } from '../lib/index.mjs';

const page = fs.readFileSync(path.join(ROOT, 'docs/security.md'), 'utf8');

/** The text of the first block in `language` after a heading. */
export const blockUnder = (heading, language) =>
  new RegExp(`^#+ ${heading}$[^]*?^\`\`\`${language}\\n([^]*?)^\`\`\``, 'm').exec(page)[1];

/** The first configuration after a heading. */
export const sampleUnder = (heading) => yaml.load(blockUnder(heading, 'yaml'));
