// JSON documents, as a tree that reads only the nodes that are open. Values stay text, since
// parsing them would round large numbers.
import { count, plural } from '../format.js';
import { Problem } from '../gateway.js';
import { button, iconButton } from '../ui/controls.js';
import { ask, confirm } from '../ui/dialog.js';
import { data, fill, h } from '../ui/dom.js';
import { bytesField } from '../ui/fields.js';
import { fitting } from '../ui/pager.js';

// An object's names can only be had all at once.
const maxListedNames = 100_000;
const lengths = { object: ['JSON.OBJLEN', 'member'], array: ['JSON.ARRLEN', 'element'] };

const jsonField = (value = '') => ({ name: 'value', label: 'JSON', value, rows: 10, required: true });
const member = (path, name) => `${path}[${JSON.stringify(name)}]`;

class Tree {
  #open = new Set(['$']);
  #root = '$';
  element = h('ul');

  constructor(context) {
    Object.assign(this, context);
  }

  async show(root = this.#root) {
    const [types] = await this.client.run('JSON.TYPE', this.key, root);
    if (!root.startsWith('$') || types?.length !== 1) throw new Problem('The path must start with $ and match exactly one value.');
    this.#open.add(this.#root = root);
    fill(this.element, await this.#nodes([{ name: root, path: root }]));
  }

  async #nodes(places) {
    const { client, key } = this;
    const types = (await client.all(places.map(({ path }) => ['JSON.TYPE', key, path]))).map(reply => reply.flat()[0]);
    const details = await client.all(places.map(({ path }, i) => [lengths[types[i]]?.[0] ?? 'JSON.GET', key, path]));
    const nodes = [];
    for (const [i, place] of places.entries()) {
      if (types[i]) nodes.push(await this.#node({ ...place, type: types[i] }, details[i]));
    }
    return nodes;
  }

  async #node(node, detail) {
    const { name, path, type } = node, branch = lengths[type];
    const row = h(branch ? 'div.node' : 'div.node.leaf',
      h('span.name', data(String(name), 100)),
      h(`span.${type}`, branch ? plural(detail[0], branch[1]) : data(detail.slice(1, -1))),
      h('span.push',
        branch && iconButton('plus', `Add ${branch[1]}`, () => this.#after(this.#add(node))),
        iconButton('edit', 'Edit value', () => this.#after(this.#edit(node))),
        path !== this.#root && iconButton('trash', 'Delete value', () => this.#after(this.#remove(node)))));
    if (!branch) return h('li', row);
    const children = h('ul'), toggle = iconButton('next', 'Open or close', () => expand(!this.#open.has(path)));
    const expand = async open => {
      this.#open[open ? 'add' : 'delete'](path);
      toggle.ariaExpanded = open;
      fill(children, open && await this.#children(node, Number(detail[0])));
    };
    row.prepend(toggle);
    await expand(this.#open.has(path));
    return h('li', row, children);
  }

  async #children({ path, type }, length) {
    if (type === 'object' && length > maxListedNames) return h('li.muted', `More than ${count(maxListedNames)} members are not listed. Go to one by its path.`);
    const [names] = type === 'object' ? await this.client.run('JSON.OBJKEYS', this.key, path) : [];
    const page = start => fitting(async size => {
      const end = Math.min(start + size, names?.length ?? length);
      const places = Array.from({ length: end - start }, (_, i) => names?.[start + i] ?? start + i).map(name => ({ name, path: member(path, name) }));
      const more = h('li', button(`Show more (${count(length - end)} left)`, async () => more.replaceWith(...await page(end)), { kind: 'link' }));
      return [...await this.#nodes(places), ...end < length ? [more] : []];
    });
    return page(0);
  }

  async #after(done) {
    if (await done && await this.changed()) await this.show();
  }

  #add({ path, type }) {
    const { client, key } = this;
    return ask({
      title: `Add ${lengths[type][1]}`, submit: 'Add', body: data(path),
      fields: type === 'object' ? [{ name: 'name', label: 'Name' }, jsonField()] : [jsonField()],
      async action({ name, value }) {
        const reply = await client.run(...type === 'object' ? ['JSON.SET', key, member(path, name), value, 'NX'] : ['JSON.ARRAPPEND', key, path, value]);
        if (reply === null) throw new Problem('The member exists already.');
      },
    });
  }

  async #edit({ path }) {
    const { client, key } = this, read = ['JSON.GET', key, 'INDENT', '  ', 'NEWLINE', '\n', 'SPACE', ' ', path];
    const seen = await client.run(...read);
    const text = (seen ?? '').split('\n').slice(1, -1).map(line => line.slice(2)).join('\n'); // the one match, out of its array
    return ask({
      title: 'Edit value', body: data(path), fields: [jsonField(text)],
      action: ({ value }) => client.change(key, read, seen, ['JSON.SET', key, path, value]),
    });
  }

  // An array's index may stand for another element by now, so the question shows what is there.
  async #remove({ path, name }) {
    const { client, key } = this, read = ['JSON.GET', key, path], write = ['JSON.DEL', key, path];
    if (typeof name === 'string') return confirm('Delete', 'this value', data(path), () => client.run(...write));
    const seen = await client.run(...read) ?? '';
    return confirm('Delete', 'this value', data(`${path}: ${seen.slice(1, -1)}`), () => client.change(key, read, seen, write));
  }
}

async function view(context) {
  const tree = new Tree(context), path = bytesField({ label: 'Path', name: 'find', value: '$' });
  await tree.show();
  return h('div.stack',
    h('form.row', { onsubmit: async () => tree.show(path.read() || '$') }, path.element, h('button', 'Go to path')),
    h('div.json', tree.element));
}

export default { label: 'JSON', tone: 2, view, fields: [jsonField('{}')], create: (key, { value }) => ['JSON.SET', key, '$', value] };
