// Where the memory goes, by prefix and by type, from a sample of the keys.
import { unlessRefused } from '../client.js';
import { count, percent, plural, size } from '../format.js';
import { groupByPrefix } from '../keys/prefixes.js';
import { Scanner } from '../scanner.js';
import { typeBadge } from '../types/index.js';
import { bar, card, keyLink, table, tiles } from '../ui/cards.js';
import { button } from '../ui/controls.js';
import { data, fill, h } from '../ui/dom.js';

const keysAtOnce = 10_000, keysPerRequest = 500, maxSample = 200_000, maxRows = 50, largestKeys = 10;

const sum = entries => entries.reduce((bytes, entry) => bytes + entry.bytes, 0);

// measure skips the keys that have gone, or that the user may not read.
async function measure(client, keys, sample) {
  const replies = await client.each(keys.flatMap(key => [['MEMORY', 'USAGE', key], ['TYPE', key]]));
  keys.forEach((key, i) => {
    const bytes = unlessRefused(replies[2 * i]);
    if (bytes) sample.set(key, { key, bytes: Number(bytes), type: unlessRefused(replies[2 * i + 1], 'unknown') });
  });
}

// shares tabulates groups of entries, largest first. `scale` takes the sample to the whole database.
function shares(title, name, groups, scale) {
  const rows = groups.filter(([, entries]) => entries.length).map(([id, entries]) => ({ id, keys: entries.length, bytes: sum(entries) })).sort((a, b) => b.bytes - a.bytes);
  const whole = sum(rows), about = scale === 1 ? '' : '≈ ';
  return [table([
    [title, row => name(row.id)], ['', row => bar(row.bytes / whole)], ['Share', row => percent(row.bytes / whole), 'number'],
    ['Memory', row => about + size(row.bytes * scale), 'number'], ['Keys', row => about + count(row.keys * scale), 'number']], rows.slice(0, maxRows), 'No key was measured.'),
  rows.length > maxRows && h('p.muted', `${plural(rows.length - maxRows, 'smaller prefix', 'smaller prefixes')} not shown.`)];
}

async function show({ client, main, head }) {
  const scanner = new Scanner(client, ['SCAN']), sample = new Map(), top = h('div'), body = h('div.stack');
  const more = button('Measure more', () => more.ariaDisabled || grow());
  let seen = 0, total = 0, trail = [''];

  function render() {
    const prefix = trail.at(-1), all = [...sample.values()], entries = all.filter(entry => entry.key.startsWith(prefix));
    const scale = scanner.done ? 1 : total / seen, { folders, leaves } = groupByPrefix(entries, prefix.length, entry => entry.key);
    const go = to => () => { trail = to; render(); };
    fill(top, tiles([
      ['Keys', count(total)], ['Measured', scanner.done ? 'All' : `${count(seen)} (${percent(Math.min(seen / total, 1))})`],
      [scanner.done ? 'Their memory' : 'Estimated memory', size(sum(all) * scale)], ['Mean per key', size(sum(all) / all.length || 0)]]));
    fill(body,
      card(prefix ? ['Under ', data(prefix)] : 'By prefix', prefix && button('Up', go(trail.slice(0, -1))),
        shares('Prefix', id => id ? button(data(id), go([...trail, id]), { kind: 'link' }) : h('span.muted', 'Other keys'), [...folders, [null, leaves]], scale)),
      h('div.cards',
        card('By type', null, shares('Type', typeBadge, [...Map.groupBy(entries, entry => entry.type)], scale)),
        card('Largest keys measured', null, table([
          ['Key', entry => keyLink(client, entry.key)], ['Type', entry => typeBadge(entry.type), 'short'], ['Memory', entry => size(entry.bytes), 'number']],
        entries.sort((a, b) => b.bytes - a.bytes).slice(0, largestKeys), 'No key was measured.'))));
  }

  async function grow() {
    more.ariaDisabled = true;
    try {
      total = Number(await client.run('DBSIZE'));
      for (const goal = seen + keysAtOnce; !scanner.done && seen < goal;) {
        const keys = await scanner.next(1, keysPerRequest);
        await measure(client, keys, sample);
        seen += keys.length;
      }
    } finally {
      more.ariaDisabled = null;
    }
    more.hidden = scanner.done || seen >= maxSample;
    render();
  }

  head.append(more);
  main.append(top, fill(body, h('p.empty', 'Measuring…')));
  await grow();
}

export default { title: 'Memory', icon: 'bars', data: true, database: true, show };
