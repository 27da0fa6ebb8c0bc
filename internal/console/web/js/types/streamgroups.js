// A stream's groups, with the consumers and pending entries of the one that is chosen.
import { count, duration } from '../format.js';
import { button, iconButton } from '../ui/controls.js';
import { ask, confirm } from '../ui/dialog.js';
import { data, fill, h } from '../ui/dom.js';
import { cut, pager } from '../ui/pager.js';

const positionField = value => ({ name: 'id', label: 'Last delivered ID', value, plain: true, required: true, hint: '0 delivers every entry, and $ only new ones.' });

// inMemory pages through what the server only gives all at once.
function inMemory(columns, items, none) {
  const pages = pager({ columns, none, load: (start = 0, size) => cut(items.slice(start, start + size + 1), size, () => start + size) });
  pages.restart();
  return pages.element;
}

export async function groups({ client, key }) {
  const element = h('div.stack');
  let chosen = null;
  const after = async done => await done && show();
  const add = () => after(ask({
    title: 'Add group', submit: 'Add', fields: [{ name: 'name', label: 'Name' }, positionField('$')],
    action: ({ name, id }) => client.run('XGROUP', 'CREATE', key, name, id),
  }));
  const actions = (name, position) => [
    iconButton('edit', 'Move group', () => after(ask({
      title: 'Move group', body: data(name), fields: [positionField(position)], action: ({ id }) => client.run('XGROUP', 'SETID', key, name, id),
    }))),
    iconButton('trash', 'Delete group', () => after(confirm('Delete', 'this group', data(name), () => client.run('XGROUP', 'DESTROY', key, name)))),
  ];
  const choose = name => {
    chosen = chosen === name ? null : name;
    return show();
  };
  async function show() {
    const all = await client.run('XINFO', 'GROUPS', key);
    const figure = name => group => group.get(name) === null ? 'unknown' : count(group.get(name));
    fill(element,
      h('div.row', h('h3.grow', all.length ? 'Groups' : 'No groups'), button('Add group', add, { symbol: 'plus' })),
      all.length > 0 && inMemory([
        ['Group', group => button(data(group.get('name')), () => choose(group.get('name')), { kind: 'link' })],
        ['Consumers', figure('consumers'), 'number'], ['Pending', figure('pending'), 'number'], ['Lag', figure('lag'), 'number'],
        ['Last delivered', group => data(group.get('last-delivered-id')), 'short'],
        ['', group => actions(group.get('name'), group.get('last-delivered-id')), 'short']], all),
      all.some(group => group.get('name') === chosen) && await members(client, key, chosen, after));
  }
  await show();
  return element;
}

async function members(client, key, group, after) {
  const remove = name => after(confirm('Delete', 'this consumer and its pending entries', data(name), () => client.run('XGROUP', 'DELCONSUMER', key, group, name)));
  const acknowledge = id => after(confirm('Acknowledge', 'this entry', data(id), () => client.run('XACK', key, group, id)));
  const pending = pager({
    none: 'No entry is pending.',
    columns: [
      ['Pending entry', ([id]) => data(id)], ['Consumer', ([, consumer]) => data(consumer)],
      ['Idle', ([, , idle]) => duration(idle), 'number'], ['Deliveries', ([, , , deliveries]) => count(deliveries), 'number'],
      ['', ([id]) => iconButton('check', 'Acknowledge entry', () => acknowledge(id)), 'short']],
    load: async (cursor, size) => cut(await client.run('XPENDING', key, group, cursor ?? '-', '+', size + 1), size, ([id]) => id),
  });
  const [consumers] = await Promise.all([client.run('XINFO', 'CONSUMERS', key, group), pending.restart()]);
  return [
    h('h3', 'Group ', data(group)),
    inMemory([
      ['Consumer', consumer => data(consumer.get('name'))], ['Pending', consumer => count(consumer.get('pending')), 'number'],
      ['Idle', consumer => duration(consumer.get('idle')), 'number'],
      ['', consumer => iconButton('trash', 'Delete consumer', () => remove(consumer.get('name'))), 'short']], consumers, 'The group has no consumers.'),
    pending.element];
}
