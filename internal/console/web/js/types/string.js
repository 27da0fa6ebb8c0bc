// Strings. A long one is shown and edited a range at a time.
import { count } from '../format.js';
import { Problem } from '../gateway.js';
import { button } from '../ui/controls.js';
import { fill, h, notice, reporting } from '../ui/dom.js';
import { bytesField, wholeNumber } from '../ui/fields.js';
import { toast } from '../ui/toast.js';
import { valueField } from './collection.js';

const rangeBytes = 64 << 10;

async function view({ client, key, changed }) {
  const element = h('div.stack');
  async function show(offset) {
    const range = ['GETRANGE', key, offset, offset + rangeBytes - 1];
    let [length, seen] = await client.all([['STRLEN', key], range]);
    const whole = offset === 0 && Number(length) <= rangeBytes;
    const field = bytesField({ label: 'Value', name: 'value', value: seen, rows: 16 }), problem = notice();
    const onsubmit = () => reporting(problem, async () => {
      const value = field.read();
      if (whole) await client.change(key, ['GET', key], seen, ['SET', key, value, 'KEEPTTL']);
      else if (value.length === seen.length) await client.change(key, range, seen, ['SETRANGE', key, offset, value]);
      else throw new Problem(`A range must keep its length of ${count(seen.length)} bytes. This has ${count(value.length)}.`);
      seen = value;
      toast('Saved');
      await changed();
    });
    fill(element, !whole && ranges(offset, Number(length), show),
      h('form.stack', { onsubmit }, field.element, problem, h('div.row', h('button.primary', 'Save'))));
  }
  await show(0);
  return element;
}

function ranges(offset, length, show) {
  const end = Math.min(offset + rangeBytes, length), start = h('input', { 'aria-label': 'Offset', placeholder: 'Go to offset', size: 12 });
  const onsubmit = async () => show(Math.min(Number(wholeNumber(start.value, 'The offset')), length - 1));
  const [back, forward] = [button('Previous', () => show(Math.max(offset - rangeBytes, 0))), button('Next', () => show(end))];
  [back.disabled, forward.disabled] = [offset === 0, end === length];
  return h('form.row', { onsubmit }, h('span.muted.grow', `Bytes ${count(offset)} to ${count(end - 1)}`), start, back, forward);
}

export default {
  label: 'String', tone: 1, length: ['STRLEN', 'byte'], view,
  fields: [valueField()], create: (key, { value }) => ['SET', key, value],
};
