// Cards, figures and tables.
import { data, h } from './dom.js';

export const card = (title, tools, ...content) => h('section.card', h('header', h('h2', title), tools), h('div.stack', content));

export const empty = (...message) => h('p.empty', message);

export const badge = (text, tone) => h(`span.badge.tone-${tone}`, text);

export const bar = (share, tone = 0) => h(`div.bar.tone-${tone}`, h('div', { style: { width: `${100 * share || 0}%` } }));

const terms = (entries, each) => entries.filter(entry => entry?.[1] != null).map(([name, value]) => h(each, h('dt', name), h('dd', value)));

// tiles and facts show [name, value] entries, and skip those that have no value.
export const tiles = entries => h('dl.tiles', terms(entries, 'div.card'));
export const facts = entries => h('dl.facts', terms(entries, 'div'));

const maxPairs = 50;

// pairList shows entries whose names and values are byte strings.
export const pairList = entries => h('dl.pairs',
  entries.slice(0, maxPairs).map(([name, value]) => [h('dt', data(name)), h('dd', data(value))]),
  entries.length > maxPairs && h('dt', `and ${entries.length - maxPairs} more`));

export const keyLink = (client, key) => h('a', { href: `#/keys?${new URLSearchParams({ db: client.db, key })}` }, data(key));

// table takes columns as [title, item => content, class].
export function table(columns, items, none = 'Nothing here.') {
  if (!items.length) return empty(none);
  return h('div.scroll', h('table',
    h('thead', h('tr', columns.map(([title, , kind]) => h('th', { class: kind }, title || h('span.unseen', 'More'))))),
    h('tbody', items.map(item => h('tr', columns.map(([, cell, kind]) => h('td', { class: kind }, cell(item))))))));
}
