// The key browser.
import { pattern } from '../bytes.js';
import { unlessRefused } from '../client.js';
import { count, percent, plural } from '../format.js';
import { createKey } from '../keys/create.js';
import { keyDetail } from '../keys/detail.js';
import { KeyTree } from '../keys/tree.js';
import { Scanner } from '../scanner.js';
import { typeChoices } from '../types/index.js';
import { empty } from '../ui/cards.js';
import { button, iconButton, select } from '../ui/controls.js';
import { fill, h, reporting } from '../ui/dom.js';
import { bytesField } from '../ui/fields.js';

const keysAtOnce = 1000;
// With this many held, scanning on starts a new page.
const maxHeldKeys = 20_000;

async function show({ client, main, head, problem, params }) {
  const detail = h('section.card.key-detail', empty('Choose a key to see its value.'));
  const tree = new KeyTree(client, showKey);
  let viewing = new AbortController();

  function showKey(key) {
    viewing.abort();
    viewing = new AbortController();
    history.replaceState(null, '', `#/keys?${new URLSearchParams({ db: client.db, key })}`);
    fill(detail, keyDetail(client.until(viewing.signal), key, { open, gone }));
  }
  function open(key) {
    tree.reveal(key);
    showKey(key);
    tree.render();
  }
  function gone(key) {
    tree.keys.delete(key);
    tree.render();
  }

  const list = keyList(client, tree, problem);
  head.append(button('New key', () => createKey(client, open), { kind: 'primary', symbol: 'plus' }));
  main.append(h('div.browser.fill', list.element, detail));
  const scanned = list.restart();
  if (params.has('key')) open(params.get('key'));
  await scanned;
}

function keyList(client, tree, problem) {
  const filter = bytesField({ label: 'Filter keys', name: 'filter', placeholder: 'Filter: text or user:*' });
  const type = select('Type', [['', 'All types'], ...typeChoices], restart);
  const status = h('span.muted.grow', { role: 'status' }), more = button('Scan more', () => more.ariaDisabled || scan());
  const layout = iconButton('tree', 'Group by prefix', () => {
    layout.ariaPressed = tree.flat;
    tree.flat = !tree.flat;
    tree.render();
  });
  layout.ariaPressed = true;
  type.classList.add('grow');
  let scanning = new AbortController(), scanner, exact;

  function restart() {
    scanning.abort();
    scanning = new AbortController();
    tree.clear();
    return reporting(problem, () => {
      exact = filter.read();
      scanner = new Scanner(client.until(scanning.signal), ['SCAN'], ['MATCH', pattern(exact), ...type.value ? ['TYPE', type.value] : []]);
      return scan();
    });
  }

  async function scan() {
    const mine = scanner;
    [more.ariaDisabled, status.textContent] = [true, 'Scanning…'];
    try {
      // A key that is named in full is shown at once, wherever the scan would meet it.
      const [total, found] = (await mine.client.each([['DBSIZE'], ...exact ? [['TYPE', exact]] : []])).map(reply => unlessRefused(reply));
      if (tree.keys.size >= maxHeldKeys) tree.clear();
      if (found && found !== 'none' && [found, ''].includes(type.value)) {
        tree.keys.add(exact);
        await tree.render();
      }
      for (const key of await mine.next(keysAtOnce, keysAtOnce / 2)) tree.keys.add(key);
      const progress = total && !mine.done ? `, about ${percent(Math.min(mine.looked / total, 0.99))} of ${count(total)} scanned` : '';
      status.textContent = plural(tree.keys.size, 'key') + progress;
      more.hidden = mine.done;
    } finally {
      if (mine === scanner) more.ariaDisabled = null;
    }
    await tree.render();
  }

  const element = h('section.card.key-list',
    h('form', { onsubmit: restart }, filter.element, h('div.row', type, layout, iconButton('reload', 'Scan again', restart))),
    tree.element, h('footer.row', status, more));
  return { element, restart };
}

export default { title: 'Keys', icon: 'key', data: true, database: true, show };
