// The Bloom family. These keep no items to list, so a view shows their figures and asks about one item.
import { count, decimal, percent, plural } from '../format.js';
import { pairs } from '../gateway.js';
import { bar, facts, table } from '../ui/cards.js';
import { button } from '../ui/controls.js';
import { confirm } from '../ui/dialog.js';
import { data, fill, h } from '../ui/dom.js';
import { bytesField } from '../ui/fields.js';

const maxListed = 200;
const quantiles = [0, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999, 1];

const presence = found => found === true || found === '1' ? 'Probably present.' : 'Not present.';
const setting = (name, label, value) => ({ name, label, value, plain: true, required: true });

// `check` and `add` give a command's name and what follows the item. `verdict` words the check's reply.
function sketch({ label, prefix, reserve, fields, item = 'Item', check, verdict, add, remove, more }) {
  async function view({ client, key, changed }) {
    const figures = h('div'), below = h('div'), answer = h('p', { role: 'status' }), field = bytesField({ label: item, name: 'item', placeholder: item });
    const run = ([name, ...rest]) => client.run(`${prefix}.${name}`, key, field.read(), ...rest);
    async function refresh() {
      const info = await client.run(`${prefix}.INFO`, key);
      fill(figures, facts(Array.from(info, ([name, value]) => [name[0].toUpperCase() + name.slice(1), value && (value % 1 ? decimal : count)(value)])));
      fill(below, await more?.(client, key));
    }
    async function done(message) {
      if (await changed()) await refresh();
      answer.textContent = message;
    }
    const onsubmit = async () => { answer.textContent = verdict(await run(check)); };
    const deleting = async () => {
      let found;
      if (await confirm('Delete', 'this item', data(field.read()), async () => { found = await run(remove); })) await done(found ? 'Deleted.' : 'Not present.');
    };
    await refresh();
    return h('div.stack', figures,
      h('form.row', { onsubmit }, field.element, h('button', 'Check'),
        button('Add', async () => { await run(add); await done('Added.'); }, { symbol: 'plus' }), remove && button('Delete', deleting)),
      answer, below);
  }
  return { label, tone: 'plain', view, fields, create: (key, values) => [`${prefix}.${reserve}`, key, ...fields.map(field => values[field.name])] };
}

export const bloom = sketch({
  label: 'Bloom filter', prefix: 'BF', check: ['EXISTS'], verdict: presence, add: ['ADD'],
  reserve: 'RESERVE', fields: [setting('rate', 'Error rate', '0.01'), setting('capacity', 'Capacity', '1000')],
});

export const cuckoo = sketch({
  label: 'Cuckoo filter', prefix: 'CF', check: ['EXISTS'], verdict: presence, add: ['ADD'], remove: ['DEL'],
  reserve: 'RESERVE', fields: [setting('capacity', 'Capacity', '1000')],
});

export const countMin = sketch({
  label: 'Count-min', prefix: 'CMS', check: ['QUERY'], verdict: ([n]) => `Counted at most ${plural(n, 'time')}.`, add: ['INCRBY', 1],
  reserve: 'INITBYDIM', fields: [setting('width', 'Width', '2000'), setting('depth', 'Depth', '5')],
});

export const topK = sketch({
  label: 'Top-K', prefix: 'TOPK', check: ['QUERY'], verdict: ([found]) => found === true || found === '1' ? 'Among the top.' : 'Not among the top.', add: ['ADD'],
  reserve: 'RESERVE', fields: [setting('k', 'Items to keep', '10')],
  async more(client, key) {
    const top = pairs(await client.run('TOPK.LIST', key, 'WITHCOUNT')).slice(0, maxListed);
    return table([['Item', ([name]) => data(name)], ['', ([, n]) => bar(n / top[0][1])], ['Count', ([, n]) => count(n), 'number']], top, 'No item has been added.');
  },
});

export const digest = sketch({
  label: 'T-digest', prefix: 'TDIGEST', item: 'Value', check: ['CDF'], add: ['ADD'], reserve: 'CREATE', fields: [],
  verdict: ([share]) => Number.isNaN(Number(share)) ? 'No value has been added.' : `About ${percent(share)} of the values are below it.`,
  async more(client, key) {
    const values = await client.run('TDIGEST.QUANTILE', key, ...quantiles);
    const rows = quantiles.map((quantile, i) => [quantile, values[i]]).filter(([, value]) => !Number.isNaN(Number(value)));
    return table([['Percentile', ([quantile]) => percent(quantile)], ['Value', ([, value]) => decimal(value), 'number']], rows, 'No value has been added.');
  },
});
