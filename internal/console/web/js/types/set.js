// Sets.
import { data } from '../ui/dom.js';
import { collection, scan, valueField } from './collection.js';

const fields = [valueField('', 'Member')];
const create = (key, { value }) => ['SADD', key, value];

function view(context) {
  const { client, key } = context;
  const source = { command: ['SSCAN', key], width: 1, lookUp: async name => await client.run('SISMEMBER', key, name) === '1' ? [name] : [] };
  return collection(context, {
    noun: 'member', find: 'Filter members', columns: [['Member', member => data(member)]],
    async load(cursor, count, query) {
      const page = await scan(client, source, cursor, count, query);
      return { ...page, items: [...page.items.keys()] };
    },
    add: { fields, action: values => client.run(...create(key, values)) },
    edit: member => ({
      fields: [valueField(member, 'Member')],
      // Adding comes first, as a set that is empty for a moment loses its deadline.
      action: ({ value }) => value !== member && client.change(key, ['SISMEMBER', key, member], '1', ['SADD', key, value], ['SREM', key, member]),
    }),
    subject: member => data(member), remove: member => client.run('SREM', key, member),
  });
}

export default { label: 'Set', tone: 2, length: ['SCARD', 'member'], view, fields, create };
