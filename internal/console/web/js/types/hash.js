// Hashes, with the deadlines of their fields.
import { unlessRefused } from '../client.js';
import { duration } from '../format.js';
import { Problem } from '../gateway.js';
import { data, h } from '../ui/dom.js';
import { wholeNumber } from '../ui/fields.js';
import { collection, scan, valueField, withValue } from './collection.js';

const fields = [{ name: 'field', label: 'Field' }, valueField()];
const ttlField = value => ({ name: 'ttl', label: 'Seconds to live', value, plain: true, placeholder: 'No limit' });
const expiry = ttl => ttl ? ['EX', wholeNumber(ttl, 'The time to live', 1)] : [];

function view(context) {
  const { client, key } = context;
  const source = { command: ['HSCAN', key], width: 2, lookUp: withValue(client, 'HGET', key) };
  return collection(context, {
    noun: 'field', find: 'Filter fields',
    columns: [
      ['Field', item => data(item.field), 'narrow'], ['Value', item => data(item.value)],
      ['Expires in', item => item.ttl >= 0 ? duration(item.ttl) : h('span.muted', '–'), 'short']],
    async load(cursor, count, query) {
      const page = await scan(client, source, cursor, count, query), entries = [...page.items];
      const [ttls] = await client.each(entries.length ? [['HPTTL', key, 'FIELDS', entries.length, ...entries.map(entry => entry[0])]] : []);
      return { ...page, items: entries.map(([field, value], i) => ({ field, value, ttl: Number(unlessRefused(ttls)?.[i]) })) };
    },
    add: {
      fields: [...fields, ttlField()],
      async action({ field, value, ttl }) {
        if (await client.run('HSETEX', key, 'FNX', ...expiry(ttl), 'FIELDS', 1, field, value) === '0') throw new Problem('The field exists already.');
      },
    },
    edit(item) {
      const shown = item.ttl >= 0 ? String(Math.ceil(item.ttl / 1000)) : '';
      return {
        body: h('p', data(item.field)), fields: [valueField(item.value), ttlField(shown)],
        action: ({ value, ttl }) => client.change(key, ['HGET', key, item.field], item.value,
          ['HSETEX', key, ...ttl === shown ? ['KEEPTTL'] : expiry(ttl), 'FIELDS', 1, item.field, value]),
      };
    },
    subject: item => data(item.field), remove: item => client.run('HDEL', key, item.field),
  });
}

export default { label: 'Hash', tone: 3, length: ['HLEN', 'field'], view, fields, create: (key, { field, value }) => ['HSET', key, field, value] };
