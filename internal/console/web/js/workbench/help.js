// Help for what is being typed, from COMMAND DOCS.
import { toText } from '../bytes.js';
import { Problem } from '../gateway.js';
import { badge } from '../ui/cards.js';
import { button } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';

const maxListed = 60;

function syntax(argument) {
  const flags = argument.get('flags') ?? [], token = argument.get('token'), type = argument.get('type');
  const parts = argument.get('arguments')?.map(syntax).join(type === 'oneof' ? ' | ' : ' ');
  const optional = flags.includes('optional'), repeats = flags.includes('multiple');
  const bare = type === 'pure-token' ? '' : parts ?? argument.get('display_text') ?? argument.get('name');
  const value = type === 'oneof' && (token || repeats || !optional) ? `<${bare}>` : bare;
  const once = [token, value].filter(Boolean).join(' ');
  const whole = repeats ? `${once} [${flags.includes('multiple_token') ? once : value || token} ...]` : once;
  return optional ? `[${whole}]` : whole;
}

const normal = typed => typed.trimStart().toUpperCase().replace(/\s+/g, ' ');

export class Help {
  #body = h('div.stack');
  #docs = []; // [name, documentation], in order of name
  element = h('aside.card.help', h('header', h('h2', 'Command help')), this.#body);

  constructor(client, choose) {
    this.client = client;
    this.choose = choose;
  }

  async load(typed) {
    const [all] = await this.client.each([['COMMAND', 'DOCS']]);
    if (all instanceof Problem) return fill(this.#body, h('p.muted', all.message));
    this.#docs = [...all].flatMap(entry => [entry, ...entry[1].get('subcommands') ?? []])
      .map(([name, doc]) => [name.toUpperCase().replace('|', ' '), doc]).sort((a, b) => a[0] < b[0] ? -1 : 1);
    this.show(typed());
  }

  #starting(start) {
    return this.#docs.filter(([name]) => name.startsWith(start));
  }

  // complete extends what is typed as far as all matching names agree.
  complete(typed) {
    const names = this.#starting(normal(typed)).map(([name]) => `${name} `);
    if (!typed || !names.length) return typed;
    let common = names[0];
    while (!names.at(-1).startsWith(common)) common = common.slice(0, -1);
    return common.length >= normal(typed).length ? common : typed;
  }

  show(typed) {
    if (!this.#docs.length) return;
    const start = normal(typed.slice(0, 100)), named = this.#docs.findLast(([name]) => `${start} `.startsWith(`${name} `));
    const others = this.#starting(start).filter(entry => entry !== named);
    fill(this.#body, named && this.#describe(...named),
      !named && !others.length && h('p.muted', 'No command has this name.'),
      others.length > 0 && h('ul', others.slice(0, maxListed).map(([name, doc]) =>
        h('li', button(h('code', name), () => this.choose(`${name} `), { kind: 'link' }), h('p', toText(doc.get('summary') ?? ''))))),
      others.length > maxListed && h('p.muted', `Type to narrow down ${others.length - maxListed} more.`));
  }

  #describe(name, doc) {
    return [
      h('pre.syntax', h('b', name), ' ', (doc.get('arguments') ?? []).map(syntax).join(' ')),
      h('p', toText(doc.get('summary') ?? '')),
      h('div.row', badge(doc.get('module') ?? doc.get('group'), 1), doc.has('since') && badge(`Since ${doc.get('since')}`, 'plain'))];
  }
}
