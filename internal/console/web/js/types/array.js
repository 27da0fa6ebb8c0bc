// Arrays, whose indexes may be sparse and take all 64 bits.
import { data } from '../ui/dom.js';
import { cut } from '../ui/pager.js';
import { collection, valueField } from './collection.js';

const lastIndex = 2n ** 64n - 2n;
const fields = [{ name: 'index', label: 'Index', value: '0', plain: true, required: true }, valueField()];
const create = (key, { index, value }) => ['ARSET', key, index, value];

function view(context) {
  const { client, key } = context;
  return collection(context, {
    noun: 'element', find: 'Start at index',
    columns: [['Index', ([index]) => index, 'short'], ['Value', ([, value]) => data(value)]],
    load: async (cursor, count, query) =>
      cut(await client.run('ARSCAN', key, cursor ?? (query || 0), lastIndex, 'LIMIT', count + 1), count, ([index]) => index),
    add: { fields, action: values => client.add(key, ['ARGET', key, values.index], null, create(key, values)) },
    edit: ([index, seen]) => ({
      fields: [valueField(seen)],
      action: ({ value }) => client.change(key, ['ARGET', key, index], seen, create(key, { index, value })),
    }),
    subject: ([, value]) => data(value), remove: ([index]) => client.run('ARDEL', key, index),
  });
}

export default { label: 'Array', tone: 4, length: ['ARCOUNT', 'element'], view, fields, create };
