// Streams: their entries, newest first, and their groups.
import { moment } from '../format.js';
import { pairs } from '../gateway.js';
import { pairList } from '../ui/cards.js';
import { data, h } from '../ui/dom.js';
import { cut } from '../ui/pager.js';
import { collection } from './collection.js';
import { groups } from './streamgroups.js';

const fields = [
  { name: 'id', label: 'ID', value: '*', plain: true, required: true, hint: '* takes the present time.' },
  { name: 'value', label: 'Fields and values', rows: 3, required: true, placeholder: 'name Ada city "New York"', hint: 'Words, quoted as in the workbench.' },
];

const create = async (key, { id, value }, client) => ['XADD', key, id, ...await client.words(value)];

async function view(context) {
  const { client, key } = context;
  const entries = collection(context, {
    noun: 'entry', find: 'Start at ID',
    columns: [
      ['ID', ([id]) => [data(id), h('div.muted', moment(id.split('-')[0]))], 'short'],
      ['Fields', ([, content]) => pairList(pairs(content))]],
    load: async (cursor, count, query) => cut(await client.run('XREVRANGE', key, cursor ?? (query || '+'), '-', 'COUNT', count + 1), count, ([id]) => id),
    add: { fields, action: async values => client.run(...await create(key, values, client)) },
    subject: ([id]) => data(id), remove: ([id]) => client.run('XDEL', key, id),
  });
  const [above, below] = await Promise.all([groups(context), entries]);
  return h('div.stack', above, h('h3', 'Entries'), below);
}

export default { label: 'Stream', tone: 4, length: ['XLEN', 'entry', 'entries'], view, fields, create };
