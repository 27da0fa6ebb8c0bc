// The keys that have been found, as a tree of their prefixes or a flat list.
import { unlessRefused } from '../client.js';
import { count } from '../format.js';
import { typeBadge } from '../types/index.js';
import { data, fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { groupByPrefix } from './prefixes.js';

const rowsAtOnce = 200, maxDepth = 12;
const byName = new Intl.Collator('en', { numeric: true }).compare;

export class KeyTree {
  element = h('div.tree', { role: 'tree', 'aria-label': 'Keys', onkeydown: event => this.#move(event) });
  keys = new Set();
  flat = false;
  selected = null;
  #open = new Set();
  #limits = new Map(); // how many rows of a prefix are shown
  #types = new Map();
  #rows = [];
  #focused = null;

  constructor(client, choose) {
    this.client = client;
    this.choose = choose;
  }

  clear() {
    for (const part of [this.keys, this.#limits, this.#types]) part.clear();
  }

  // reveal adds a key, selects it and opens the way to it.
  reveal(key) {
    this.keys.add(this.selected = key);
    this.#types.delete(key);
    let end = 0;
    for (let depth = 0; depth < maxDepth && (end = key.indexOf(':', end) + 1); depth++) this.#open.add(key.slice(0, end));
  }

  async render() {
    const hadFocus = this.element.contains(document.activeElement);
    this.#rows = [...this.#level([...this.keys], '', 0)];
    const current = this.#rows.find(row => row.id === this.#focused) ?? this.#rows.find(row => row.key === this.selected) ?? this.#rows[0];
    fill(this.element, this.#rows.map(row => row.element = this.#row(row, row === current)));
    if (hadFocus) current?.element.focus();
    const unknown = this.#rows.filter(row => row.key !== undefined && !this.#types.has(row.key));
    const types = await this.client.each(unknown.map(row => ['TYPE', row.key]));
    unknown.forEach((row, i) => {
      this.#types.set(row.key, unlessRefused(types[i], 'no access'));
      row.element.append(typeBadge(this.#types.get(row.key)));
    });
  }

  * #level(keys, prefix, depth) {
    const { folders, leaves } = this.flat || depth === maxDepth ? { folders: new Map(), leaves: keys } : groupByPrefix(keys, prefix.length);
    for (const [folder, inside] of folders) {
      if (inside.length === 1 && folders.delete(folder)) leaves.push(inside[0]);
    }
    const limit = this.#limits.get(prefix) ?? rowsAtOnce, left = folders.size + leaves.length - limit;
    for (const folder of [...folders.keys()].sort(byName).slice(0, limit)) {
      const open = this.#open.has(folder), toggle = () => this.#open[open ? 'delete' : 'add'](folder);
      yield { id: `folder ${folder}`, depth, name: folder.slice(prefix.length), open, size: folders.get(folder).length, act: toggle };
      if (open) yield* this.#level(folders.get(folder), folder, depth + 1);
    }
    for (const key of leaves.sort(byName).slice(0, Math.max(limit - folders.size, 0))) {
      yield { id: `key ${key}`, depth, name: key.slice(prefix.length) || key, key, act: () => this.choose(this.selected = key) };
    }
    if (left > 0) yield { id: `more ${prefix}`, depth, left, act: () => this.#limits.set(prefix, limit + rowsAtOnce) };
  }

  #row(row, current) {
    const { depth, name, key, open, size, left } = row;
    return h('div', {
      role: 'treeitem', tabindex: current ? 0 : -1, style: { '--depth': depth }, 'aria-level': depth + 1,
      'aria-expanded': open?.toString(), 'aria-selected': String(key === this.selected), onclick: () => this.#activate(row),
    },
    size ? icon('next') : h('span.icon'),
    left ? h('span.muted', `Show more (${count(left)} left)`) : data(name, 120),
    size && h('small', count(size)), this.#types.has(key) && typeBadge(this.#types.get(key)));
  }

  #activate(row) {
    this.#focused = row.id;
    row.act();
    return this.render();
  }

  #move(event) {
    const rows = this.#rows, at = rows.findIndex(row => row.element === event.target), row = rows[at];
    if (!row) return;
    const parent = rows.slice(0, at).findLast(other => other.depth < row.depth);
    const target = {
      ArrowDown: rows[at + 1], ArrowUp: rows[at - 1], Home: rows[0], End: rows.at(-1),
      ArrowRight: row.open && rows[at + 1], ArrowLeft: !row.open && parent,
    }[event.key];
    if (['Enter', ' ', { true: 'ArrowLeft', false: 'ArrowRight' }[row.open]].includes(event.key)) {
      this.#activate(row);
    } else if (target) {
      [row.element.tabIndex, target.element.tabIndex, this.#focused] = [-1, 0, target.id];
      target.element.focus();
    } else {
      return;
    }
    event.preventDefault();
  }
}
