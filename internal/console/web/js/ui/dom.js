// Builds elements. A string only ever becomes a text node, so no key or value can be markup.
import { pieces } from '../bytes.js';
import { size } from '../format.js';
import { Problem } from '../gateway.js';

function build(element, classes, content) {
  element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === 'onsubmit') element.addEventListener('submit', event => event.preventDefault());
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (name === 'style') Object.entries(value).forEach(property => element.style.setProperty(...property));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? '' : value);
  }
  return fill(element, content);
}

// h('p.muted', {title}, 'text', child) makes an element. The attributes may be left out.
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split('.');
  return build(document.createElement(tag), classes, content);
}

export function svg(selector, ...content) {
  const [tag, ...classes] = selector.split('.');
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), classes, content);
}

const controls = element => [...element.querySelectorAll('a[href], button:enabled, input, select, textarea')];

// fill replaces an element's children. Arrays are spread; false, null and undefined are skipped.
// The focus goes to the control that takes the place of the one that had it.
export function fill(element, ...content) {
  const focused = element.contains(document.activeElement) ? controls(element).indexOf(document.activeElement) : -1;
  element.replaceChildren(...content.flat(Infinity).filter(child => child !== false && child != null));
  if (focused >= 0) controls(element).slice(0, focused + 1).at(-1)?.focus({ preventScroll: true });
  return element;
}

// data shows a byte string, or the start of a long one. Escapes are marked, to tell them from a real backslash.
export function data(bytes, limit = 300, kept = '') {
  let end = Math.min(bytes.length, limit);
  for (let back = 0; back < 3 && (bytes.charCodeAt(end) & 0xc0) === 0x80; back++) end--;
  return h('span.data',
    Array.from(pieces(bytes.slice(0, end), kept), ({ text, escaped }) => escaped ? h('span.escape', text) : text),
    end < bytes.length && h('span.muted', `… ${size(bytes.length)}`),
    bytes === '' && h('i.muted', 'empty'));
}

export const notice = (message = '') => h('p.notice', { role: 'alert' }, message || null);

// reporting runs work and shows its Problem, if it has one, in a notice.
export async function reporting(where, work) {
  where.textContent = '';
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    where.textContent = error.message;
  }
}
