// The console in Chromium. Its parts share a browser and a broker. With SCREENSHOTS=DIR they also save pictures;
// docs/images/console.png is overview-light.png.

import './console/access.mjs';
import './console/faults.mjs';
import './console/figures.mjs';
import './console/fleet.mjs';
import './console/sessions.mjs';
