// One key: its heading, what can be done to it as a whole, and its type's view.
import { unlessRefused } from '../client.js';
import { duration, plural, size } from '../format.js';
import { Problem } from '../gateway.js';
import { typeBadge, types } from '../types/index.js';
import { empty } from '../ui/cards.js';
import { button, iconButton } from '../ui/controls.js';
import { ask, confirm } from '../ui/dialog.js';
import { data, fill, h, notice, reporting } from '../ui/dom.js';
import { wholeNumber } from '../ui/fields.js';

// keyDetail returns the content of the panel. It calls `open` to show a key anew, and `gone` when this one has ceased to be.
export function keyDetail(client, key, { open, gone }) {
  const header = h('header', h('div.row', h('h2', data(key)))), problem = notice(), body = h('div', empty('Loading…'));
  let typeName;

  const rename = () => ask({
    title: 'Rename key', submit: 'Rename', fields: [{ name: 'name', label: 'New name', value: key }],
    async action({ name }) {
      if (name !== key && await client.run('RENAMENX', key, name) === '0') throw new Problem('A key of that name exists already.');
      gone(key);
      open(name);
    },
  });
  const remove = async () => await confirm('Delete', 'this key', data(key), () => client.run('UNLINK', key)) && changed();
  const expire = async ttl => await ask({
    title: 'Time to live', body: data(key),
    fields: [{ name: 'ttl', label: 'Seconds until the key is deleted', plain: true, placeholder: 'No limit', value: ttl >= 0 ? String(Math.ceil(ttl / 1000)) : '' }],
    action: values => client.run(...values.ttl ? ['EXPIRE', key, wholeNumber(values.ttl, 'The time to live', 1)] : ['PERSIST', key]),
  }) && changed();

  async function changed() {
    typeName = await client.run('TYPE', key);
    if (typeName === 'none') {
      fill(header, h('div.row', h('h2', data(key))));
      fill(body, empty('This key does not exist.'));
      gone(key);
      return false;
    }
    const [counter, ...nouns] = types.get(typeName)?.length ?? [];
    const [ttl, bytes, length] = (await client.each([['PTTL', key], ['MEMORY', 'USAGE', key], ...counter ? [[counter, key]] : []])).map(reply => unlessRefused(reply));
    fill(header,
      h('div.row', typeBadge(typeName), h('h2.grow', data(key)),
        iconButton('reload', 'Reload key', () => open(key)), iconButton('edit', 'Rename key', rename), iconButton('trash', 'Delete key', remove)),
      h('div.row.muted', length && h('span', plural(length, ...nouns)), bytes && h('span', `${size(bytes)} in memory`),
        ttl && button(ttl >= 0 ? `Expires in ${duration(ttl)}` : 'Does not expire', () => expire(ttl), { kind: 'link' })));
    return true;
  }

  reporting(problem, async () => {
    if (!await changed()) return;
    fill(body, await types.get(typeName)?.view({ client, key, changed }) ?? empty('Use the workbench for keys of this type.'));
  }).then(() => problem.textContent && fill(body));
  return [header, h('div.stack', problem, body)];
}
