// Sorted sets: in order of score, or as a filter finds their members.
import { Problem } from '../gateway.js';
import { select } from '../ui/controls.js';
import { data } from '../ui/dom.js';
import { byRank, collection, scan, valueField, withValue } from './collection.js';

const scoreField = value => ({ name: 'score', label: 'Score', value, plain: true, required: true });
const fields = [{ ...valueField('', 'Member'), rows: 3 }, scoreField('0')];

function view(context) {
  const { client, key } = context;
  const source = { command: ['ZSCAN', key], width: 2, lookUp: withValue(client, 'ZSCORE', key) };
  const order = select('Order', [['', 'Lowest first'], ['REV', 'Highest first']], () => order.form.requestSubmit());
  return collection(context, {
    noun: 'member', find: 'Filter members', tools: order,
    columns: [['Rank', ([rank]) => rank, 'short'], ['Member', ([, [member]]) => data(member)], ['Score', ([, [, score]]) => score, 'number']],
    async load(cursor, count, query) {
      if (!query) {
        const start = cursor ?? 0;
        return byRank(await client.run('ZRANGE', key, start, start + count, 'WITHSCORES', ...order.value ? ['REV'] : []), start, count);
      }
      const page = await scan(client, source, cursor, count, query);
      const members = [...page.items.keys()];
      const ranked = await client.all(members.map(member => [order.value ? 'ZREVRANK' : 'ZRANK', key, member, 'WITHSCORE']));
      return { ...page, items: members.flatMap((member, i) => ranked[i] ? [[ranked[i][0], [member, ranked[i][1]]]] : []).sort((a, b) => a[0] - b[0]) };
    },
    add: {
      fields,
      async action({ value, score }) {
        if (await client.run('ZADD', key, 'NX', score, value) === '0') throw new Problem('The member exists already.');
      },
    },
    edit: ([, [member, seen]]) => ({
      body: data(member), fields: [scoreField(seen)],
      action: ({ score }) => client.change(key, ['ZSCORE', key, member], seen, ['ZADD', key, score, member]),
    }),
    subject: ([, [member]]) => data(member), remove: ([, [member]]) => client.run('ZREM', key, member),
  });
}

export default { label: 'Sorted set', tone: 5, length: ['ZCARD', 'member'], view, fields, create: (key, { value, score }) => ['ZADD', key, score, value] };
