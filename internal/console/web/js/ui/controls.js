// Buttons and choices.
import { h } from './dom.js';
import { icon } from './icons.js';

export const button = (label, onclick, { kind, symbol } = {}) =>
  h(kind ? `button.${kind}` : 'button', { type: 'button', onclick }, symbol && icon(symbol), label);

export const iconButton = (symbol, label, onclick) =>
  h('button.quiet', { type: 'button', title: label, 'aria-label': label, onclick }, icon(symbol));

// select takes its options as [value, text].
export function select(label, options, changed) {
  const element = h('select', { 'aria-label': label, onchange: () => changed?.(element.value) },
    options.map(([value, text]) => h('option', { value }, text)));
  return element;
}
