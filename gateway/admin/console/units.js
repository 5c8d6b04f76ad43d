// Numbers as people read them.

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @param {number} value */
export const count = (value) => Math.round(value).toLocaleString('en');

/** @param {number} value @param {[number, string][]} units sizes and names, smallest first */
function inUnits(value, units) {
  const [size, name] = units.filter(([least]) => value >= least).pop() ?? units[0];
  const scaled = value / size;
  return `${Number(scaled.toFixed(scaled < 10 ? 1 : 0))} ${name}`;
}

/** @param {number} value */
export const bytes = (value) =>
  inUnits(value, [
    [1, 'B'],
    [2 ** 10, 'KB'],
    [2 ** 20, 'MB'],
    [2 ** 30, 'GB'],
  ]);

/** @param {number} ms */
export const duration = (ms) =>
  inUnits(Math.max(ms, 0), [
    [0.001, 'µs'],
    [1, 'ms'],
    [1000, 's'],
    [60e3, 'min'],
    [3600e3, 'h'],
    [86400e3, 'd'],
  ]);
