// Vector sets: elements with their attributes, and the nearest neighbours of one.
import { count, decimal } from '../format.js';
import { bar, facts, table } from '../ui/cards.js';
import { iconButton } from '../ui/controls.js';
import { data, fill, h } from '../ui/dom.js';
import { cut } from '../ui/pager.js';
import { collection } from './collection.js';

const shownDimensions = 4;
const quantizations = { f32: 'NOQUANT', int8: 'Q8', bin: 'BIN' };

const vectorField = value => ({ name: 'vector', label: 'Vector', value, rows: 3, required: true, hint: 'Numbers, between spaces or commas.' });
const attributesField = (value = '') => ({ name: 'value', label: 'Attributes', value, rows: 3, hint: 'A JSON object, or nothing.' });
const fields = [{ name: 'name', label: 'Element' }, vectorField(), attributesField()];

function create(key, { name, vector, value }) {
  const numbers = vector.match(/[^\s,[\]]+/g) ?? [];
  return ['VADD', key, 'VALUES', numbers.length, ...numbers, name, ...value ? ['SETATTR', value] : []];
}

async function view(context) {
  const { client, key } = context;
  const info = await client.run('VINFO', key), neighbours = h('div.stack', { hidden: true, tabindex: -1 });
  // The set refuses a vector that is not given with its own options.
  const projected = Number(info.get('projection-input-dim'));
  const store = values => [
    ...create(key, values).toSpliced(2, 0, ...projected ? ['REDUCE', info.get('vector-dim')] : []), quantizations[info.get('quant-type')], 'M', info.get('hnsw-m')];

  async function showNeighbours({ name }) {
    const found = [...await client.run('VSIM', key, 'ELE', name, 'WITHSCORES', 'COUNT', 11)].filter(([other]) => other !== name);
    fill(neighbours, h('h3', 'Nearest to ', data(name)),
      table([['Element', ([other]) => data(other)], ['', ([, score]) => bar(score, 3)], ['Similarity', ([, score]) => Number(score).toFixed(4), 'number']], found, 'It is the only element.'));
    neighbours.hidden = false;
    neighbours.focus();
  }

  const elements = await collection(context, {
    noun: 'element', find: 'Start at name',
    columns: [
      ['Element', item => data(item.name)],
      ['Vector', ({ vector }) => data(vector.slice(0, shownDimensions).map(n => Number(n).toPrecision(3)).join(', ') + (vector.length > shownDimensions ? ', ...' : ''))],
      ['Attributes', ({ attributes }) => attributes && data(attributes)]],
    async load(cursor, size, query) {
      const start = cursor ?? query;
      const { items, next } = cut(await client.run('VRANGE', key, start ? `[${start}` : '-', '+', size + 1), size, name => name);
      const details = await client.all(items.flatMap(name => [['VEMB', key, name], ['VGETATTR', key, name]]));
      return { next, items: items.map((name, i) => ({ name, vector: details[2 * i] ?? [], attributes: details[2 * i + 1] })) };
    },
    add: { fields, action: values => client.add(key, ['VEMB', key, values.name], null, store(values)) },
    edit({ name, vector: numbers, attributes }) {
      const shown = numbers.map(n => Number(Number(n).toPrecision(7))).join(' ');
      return {
        body: data(name), fields: [vectorField(shown), attributesField(attributes ?? '')],
        action: ({ vector, value }) => client.change(key, ['VGETATTR', key, name], attributes,
          vector === shown ? ['VSETATTR', key, name, value] : store({ name, vector, value }), ...value ? [] : [['VSETATTR', key, name, '']]),
      };
    },
    extra: item => iconButton('search', 'Find similar', () => showNeighbours(item)),
    subject: item => data(item.name), remove: item => client.run('VREM', key, item.name),
  });
  const summary = facts([
    ['Dimensions', count(info.get('vector-dim'))], projected && ['Projected from', count(projected)],
    ['Quantization', info.get('quant-type')], ['Links (M)', decimal(info.get('hnsw-m'))]]);
  return h('div.stack', summary, neighbours, elements);
}

export default { label: 'Vector set', tone: 3, length: ['VCARD', 'element'], view, fields, create };
