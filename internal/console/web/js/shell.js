// The navigation, and the choice of a page from the address.
import { Client, infoParts, unlessRefused } from './client.js';
import { plural } from './format.js';
import { signOut } from './gateway.js';
import activity from './pages/activity.js';
import keys from './pages/keys.js';
import memory from './pages/memory.js';
import overview from './pages/overview.js';
import pubsub from './pages/pubsub.js';
import search from './pages/search.js';
import topology from './pages/topology.js';
import workbench from './pages/workbench.js';
import { switchTheme } from './theme.js';
import { data, h, notice, reporting } from './ui/dom.js';
import { iconButton, select } from './ui/controls.js';
import { brand, icon } from './ui/icons.js';

// A page has a title and an icon. Its show fills `main`, and may add controls to `head`.
// `data` marks one that is about keys, which a Sentinel has none of.
const allPages = { overview, keys, workbench, search, pubsub, activity, memory, topology };

const maxListedDatabases = 64;

export async function showShell(app, user, signal) {
  const [hello, setting] = await new Client(0, signal).each([['HELLO'], ['CONFIG', 'GET', 'databases']]);
  const mode = unlessRefused(hello)?.get('mode');
  const databases = mode === 'standalone' ? Number(unlessRefused(setting)?.get('databases') ?? 16) : 1;
  const pages = new Map(Object.entries(allPages).filter(([, page]) => !page.data || mode !== 'sentinel'));
  const main = h('main', { tabindex: -1 }), nav = h('nav', { 'aria-label': 'Pages' });
  const links = new Map(Array.from(pages, ([name, page]) => [name, h('a', { title: page.title }, icon(page.icon), page.title)]));
  nav.append(...links.values());
  app.replaceChildren(h('div.shell',
    h('button.skip', { onclick: () => main.focus() }, 'Skip to the page'),
    h('aside.sidebar', brand(), nav, h('div.account', icon('user'), h('span.who', data(user)),
      iconButton('theme', 'Switch between light and dark', switchTheme), iconButton('leave', 'Sign out', signOut))),
    main));

  let shown = new AbortController();
  async function route() {
    shown.abort();
    shown = new AbortController();
    const [path, query] = location.hash.slice(2).split('?');
    const name = pages.has(path) ? path : 'overview', page = pages.get(name), params = new URLSearchParams(query);
    const client = new Client(Math.max(parseInt(params.get('db')) || 0, 0), signal).until(shown.signal);
    for (const [other, link] of links) {
      link.href = `#/${other}?db=${client.db}`;
      link.ariaCurrent = other === name ? 'page' : null;
    }
    const head = h('div.page-head', h('h1', page.title)), problem = notice();
    if (page.database && databases > 1) head.append(databaseChoice(client, databases, name));
    document.title = `${page.title} · Sorrel`;
    main.replaceChildren(head, problem);
    await reporting(problem, () => page.show({ client, main, head, problem, params, mode }));
  }
  addEventListener('hashchange', route, { signal });
  signal.addEventListener('abort', () => document.querySelector('dialog')?.close());
  await route();
}

function databaseChoice(client, databases, page) {
  const choice = select('Database', [], db => { location.hash = `#/${page}?db=${db}`; });
  const list = info => {
    const used = Object.keys(info).map(name => Number(name.slice(2)));
    const numbers = new Set([...Array(Math.min(databases, maxListedDatabases)).keys(), ...used, client.db]);
    choice.replaceChildren(...Array.from(numbers, db => h('option', { value: db, selected: db === client.db },
      `Database ${db}`, info[`db${db}`] && ` · ${plural(infoParts(info[`db${db}`]).keys, 'key')}`)));
  };
  list({});
  client.info('keyspace').then(list, () => {}); // the counts are a courtesy
  return choice;
}
