// Search indexes and queries.
import { toText } from '../bytes.js';
import { count, percent, plural } from '../format.js';
import { Problem } from '../gateway.js';
import { badge, card, empty, facts, keyLink, pairList, table } from '../ui/cards.js';
import { button, iconButton, select } from '../ui/controls.js';
import { ask, confirm } from '../ui/dialog.js';
import { data, fill, h, notice, reporting } from '../ui/dom.js';
import { bytesField } from '../ui/fields.js';
import { pager } from '../ui/pager.js';

const resultsAtOnce = 20;
const fieldTones = { TEXT: 1, TAG: 3, NUMERIC: 0, VECTOR: 5, GEO: 2, GEOSHAPE: 2 };

const flatten = value => value instanceof Map || Array.isArray(value) ? [...value].map(flatten).join(' ') : String(value ?? '');

function createIndex(client, created) {
  return ask({
    title: 'New index', submit: 'Create',
    fields: [
      { name: 'name', label: 'Name', required: true }, { name: 'on', label: 'Keys of type', options: [['HASH', 'Hash'], ['JSON', 'JSON']] },
      { name: 'prefix', label: 'Key prefix', placeholder: 'product:' },
      { name: 'schema', label: 'Schema', rows: 4, required: true, placeholder: 'name TEXT\nprice NUMERIC SORTABLE\ntags TAG', hint: 'What follows SCHEMA in FT.CREATE.' }],
    async action({ name, on, prefix, schema }) {
      await client.run('FT.CREATE', name, 'ON', on, ...prefix ? ['PREFIX', 1, prefix] : [], 'SCHEMA', ...await client.words(schema));
      await created(name);
    },
  });
}

function describe(info, tools) {
  const definition = info.get('index_definition'), failures = Number(info.get('hash_indexing_failures'));
  return card(data(info.get('index_name')), tools,
    facts([
      ['Documents', count(info.get('num_docs'))], ['Indexed', percent(info.get('percent_indexed'))], ['Keys of type', definition.get('key_type')],
      ['Prefixes', data(definition.get('prefixes').join(' ') || '*')], failures && ['Failures', h('span.error', count(failures))]]),
    table([
      ['Field', field => [data(field.get('attribute')), field.get('identifier') !== field.get('attribute') && h('div.muted', data(field.get('identifier')))]],
      ['Type', field => badge(field.get('type'), fieldTones[field.get('type')] ?? 'plain'), 'short']], info.get('attributes')));
}

function queries(client, index) {
  const query = bytesField({ label: 'Query', name: 'query', value: '*' });
  const options = bytesField({ label: 'Options', name: 'options', placeholder: 'Options, such as SORTBY price DESC or GROUPBY 1 @tags REDUCE COUNT 0' });
  const kind = select('Command', [['FT.SEARCH', 'Search'], ['FT.AGGREGATE', 'Aggregate'], ['FT.EXPLAIN', 'Explain']]);
  const summary = h('span.muted', { role: 'status' }), body = h('div'), problem = notice();
  const content = result => pairList(Array.from(result.get('extra_attributes') ?? [], ([name, value]) => [name, flatten(value)]));

  const onsubmit = () => reporting(problem, async () => {
    fill(body);
    fill(summary);
    const words = await client.words(options.read()), has = word => words.some(other => other.toUpperCase() === word);
    const command = [kind.value, index, query.read(), ...words, ...has('DIALECT') ? [] : ['DIALECT', 2]], searching = kind.value === 'FT.SEARCH';
    if (kind.value === 'FT.EXPLAIN') return fill(body, h('pre', data(await client.run(...command), 1 << 16, '\n')));
    if (has('WITHCURSOR')) throw new Problem('Use the workbench for cursors.');
    const pages = pager({
      none: 'Nothing matches.',
      columns: [...searching ? [['Key', result => [keyLink(client, result.get('id')), result.has('score') && h('div.muted', `Score ${flatten(result.get('score'))}`)], 'narrow']] : [], ['Fields', content]],
      async load(start = 0, most) {
        const size = Math.min(most, resultsAtOnce), paged = !has('LIMIT');
        const reply = await client.run(...command, ...paged ? ['LIMIT', start, size + 1] : []), results = reply.get('results');
        fill(summary, searching && plural(reply.get('total_results'), 'match', 'matches'), reply.get('warning')?.map(warning => ` · ${toText(warning)}`));
        return { items: results.slice(0, paged ? size : 1000), next: paged && results.length > size ? start + size : undefined };
      },
    });
    fill(body, pages.element);
    await pages.restart();
  });
  onsubmit();
  return card('Query', summary, h('form.stack', { onsubmit }, h('div.row', kind, query.element, h('button.primary', 'Run')), options.element), problem, body);
}

async function show({ client, main, head }) {
  const choice = h('span.row'), body = h('div');
  async function list(wanted) {
    const names = (await client.run('FT._LIST')).sort(), chosen = names.includes(wanted) ? wanted : names[0];
    const menu = select('Index', names.map((name, i) => [i, toText(name)]), i => open(names[i]));
    menu.value = names.indexOf(chosen);
    fill(choice, names.length > 0 && menu);
    if (names.length) await open(chosen);
    else fill(body, h('div.card', empty('There is no index yet. One makes the hashes or JSON documents under a prefix searchable.')));
  }
  async function open(name) {
    const drop = async () => await confirm('Drop', 'this index', [data(name), ' will be dropped. Its keys stay.'], () => client.run('FT.DROPINDEX', name)) && list();
    const tools = [iconButton('reload', 'Reload index', () => list(name)), iconButton('trash', 'Drop index', drop)];
    const info = await client.run('FT.INFO', name);
    fill(body, h('div.aside-layout', queries(client, name), describe(info, tools)));
  }
  head.append(choice, button('New index', () => createIndex(client, list), { kind: 'primary', symbol: 'plus' }));
  main.append(body);
  await list();
}

export default { title: 'Search', icon: 'search', data: true, show };
