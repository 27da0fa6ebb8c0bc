// Fields that hold byte strings.
import { escaped, fromText, isReadable, unescaped } from '../bytes.js';
import { Problem } from '../gateway.js';
import { h } from './dom.js';

// bytesField edits readable text as it is. Anything else turns escapes on, so that every byte
// survives: even a carriage return, which a browser would drop.
export function bytesField({ label, name, value = '', rows, placeholder, required }) {
  const kept = rows ? '\n\t' : '';
  const input = h(rows ? 'textarea' : 'input',
    { 'aria-label': label, name, rows, placeholder, required, spellcheck: 'false', autocomplete: 'off', autocapitalize: 'off' });
  const toggle = h('button.quiet', { type: 'button', title: 'Escapes: \\xHH, \\n, \\r, \\t and \\\\', 'aria-label': `Escapes in ${label}` }, '\\x');
  const escapes = () => toggle.ariaPressed === 'true';

  function write(bytes, withEscapes = false) {
    toggle.ariaPressed = withEscapes || !isReadable(bytes, kept);
    input.value = escapes() ? escaped(bytes, kept) : escaped(bytes, kept).replaceAll('\\\\', '\\');
  }
  function read() {
    const bytes = escapes() ? unescaped(input.value) : fromText(input.value);
    if (bytes === null) throw new Problem(`${label}: with escapes on, a backslash must start \\xHH, \\n, \\r, \\t or \\\\.`);
    return bytes;
  }
  toggle.addEventListener('click', async () => {
    const bytes = read();
    if (escapes() && !isReadable(bytes, kept)) throw new Problem('These bytes can only be shown with escapes.');
    write(bytes, !escapes());
  });
  write(value);
  return { element: h('div.bytes', input, toggle), input, read, write };
}

export function labelled(label, input, element = input, hint = null) {
  input.id = `field-${label.toLowerCase().replace(/\W+/g, '-')}`;
  return h('div.field', h('label', { for: input.id }, label), element, hint && h('small', hint));
}

// formField makes a labelled field from a description. With `options` it is a choice; with
// `plain` it holds a number or a name, which needs no escapes.
export function formField(spec) {
  const { label, name, value = '', options, plain, required, placeholder, hint } = spec;
  if (!options && !plain) {
    const field = bytesField(spec);
    return { ...field, element: labelled(label, field.input, field.element, hint) };
  }
  const input = options
    ? h('select', { name }, options.map(([option, text]) => h('option', { value: option, selected: option === value }, text)))
    : h('input', { name, value, required, placeholder, autocomplete: 'off' });
  return { element: labelled(label, input, input, hint), input, read: () => fromText(input.value.trim()) };
}

export const readFields = fields => Object.fromEntries(fields.map(field => [field.input.name, field.read()]));

// wholeNumber checks what is typed before any command depends on it.
export function wholeNumber(text, what, least = 0) {
  if (!/^\d+$/.test(text) || Number(text) < least) throw new Problem(`${what} must be a whole number, ${least} or more.`);
  return text.replace(/^0+(?=\d)/, '');
}
