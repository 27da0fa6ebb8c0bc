// A reply, laid out as command-line clients do.
import { count } from '../format.js';
import { pairs } from '../gateway.js';
import { data, h } from '../ui/dom.js';

const maxValues = 2000, maxBytes = 256 << 10, leastBytes = 100;

export function renderReply(reply) {
  let values = maxValues, bytes = maxBytes;
  const note = text => h('span.muted', text);
  function text(content, kept) {
    const shown = content && data(content, Math.max(bytes, leastBytes), kept);
    bytes -= content.length;
    return shown;
  }

  function list(items, mark, indent, each) {
    const width = String(items.length).length, lines = [];
    for (const [i, item] of items.entries()) {
      if (i > 0) lines.push(`\n${indent}`);
      if (values <= 0) return [lines, note(`… and ${count(items.length - i)} more`)];
      lines.push(note(`${String(i + 1).padStart(width)}${mark} `), each(item, indent + ' '.repeat(width + 2)));
    }
    return items.length ? lines : note('(empty)');
  }

  function render({ k: kind, t: content = '', e: elements = [] }, indent) {
    values--;
    switch (kind) {
      case '_': return note('(nil)');
      case '#': return content === 't' ? '(true)' : '(false)';
      case '-': case '!': return h('span.error', note('(error) '), text(content));
      case ':': case '(': return [note('(integer) '), content];
      case ',': return [note('(double) '), content];
      case '$': return ['"', text(content), '"'];
      case '=': return text(content.slice(4).replaceAll('\r\n', '\n'), '\n');
      case '+': return text(content);
      case '%': return list(pairs(elements), '#', indent, ([name, value], inner) => [render(name, inner), note(' =>'), value.e ? `\n${inner}` : ' ', render(value, inner)]);
      default: return list(elements, ')', indent, render);
    }
  }
  return render(reply, '');
}
