// Numbers, sizes and times as text.

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const rounded = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const tenths = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 1 });
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const exact = new Intl.NumberFormat('en', { maximumSignificantDigits: 7 });

export const count = n => whole.format(n);
export const compact = n => short.format(n);
export const decimal = n => exact.format(n);
export const percent = share => `${(share < 0.001 ? rough : tenths).format(share * 100)}%`;
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${Number(n) === 1 ? one : many}`;

function scaled(n, units) {
  const [name, worth] = units.findLast(unit => Math.abs(n) >= unit[1]) ?? units[0];
  return `${rounded.format(n / worth)} ${name}`;
}

export const size = bytes => scaled(bytes, ['B', 'KB', 'MB', 'GB', 'TB'].map((name, i) => [name, 1024 ** i]));
export const micros = us => scaled(us, [['µs', 1], ['ms', 1e3], ['s', 1e6]]);

export function duration(ms) {
  const parts = [[ms / 864e5, 'd'], [ms / 36e5 % 24, 'h'], [ms / 6e4 % 60, 'min'], [ms / 1e3 % 60, 's']];
  const first = parts.findIndex(([n]) => n >= 1);
  if (first < 0) return `${ms} ms`;
  return parts.slice(first, first + 2).filter(([n]) => n >= 1).map(([n, unit]) => `${count(Math.floor(n))} ${unit}`).join(' ');
}

// A timestamp that is past the calendar's end is shown as its number.
function dated(options) {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: 'h23', ...options });
  return ms => Math.abs(ms) <= 864e13 ? format.format(Number(ms)) : String(ms);
}

export const clock = dated({ timeStyle: 'medium' });
export const day = dated({ dateStyle: 'medium' });
export const moment = dated({ dateStyle: 'medium', timeStyle: 'medium' });
