// Lists.
import { newLine } from '../client.js';
import { data } from '../ui/dom.js';
import { wholeNumber } from '../ui/fields.js';
import { byRank, collection, valueField } from './collection.js';

function view(context) {
  const { client, key } = context;
  const change = ([index, seen], ...writes) => client.change(key, ['LINDEX', key, index], seen, ...writes);
  return collection(context, {
    noun: 'element', find: 'Start at index',
    columns: [['Index', ([index]) => index, 'short'], ['Value', ([, value]) => data(value)]],
    async load(cursor, count, query) {
      const start = cursor ?? Number(wholeNumber(query || '0', 'The index'));
      return byRank(await client.run('LRANGE', key, start, start + count), start, count);
    },
    add: {
      fields: [valueField(), { name: 'push', label: 'Place', options: [['RPUSH', 'At the tail'], ['LPUSH', 'At the head']] }],
      action: ({ value, push }) => client.run(push, key, value),
    },
    edit: item => ({ fields: [valueField(item[1])], action: ({ value }) => change(item, ['LSET', key, item[0], value]) }),
    subject: ([, value]) => data(value),
    remove(item) {
      // No command deletes by index, so the element first gets a value that no other has.
      const mark = `deleted-${newLine()}`;
      return change(item, ['LSET', key, item[0], mark], ['LREM', key, 1, mark]);
    },
  });
}

export default { label: 'List', tone: 0, length: ['LLEN', 'element'], view, fields: [valueField()], create: (key, { value }) => ['RPUSH', key, value] };
