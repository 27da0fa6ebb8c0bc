// What the views of all collections share: a filter, a paged table, and adding, editing and deleting.
import { pattern } from '../bytes.js';
import { Scanner } from '../scanner.js';
import { button, iconButton } from '../ui/controls.js';
import { ask, confirm } from '../ui/dialog.js';
import { h } from '../ui/dom.js';
import { bytesField } from '../ui/fields.js';
import { pager } from '../ui/pager.js';

// collection builds a view from these, of which all but noun, columns and load may be left out:
//   load(cursor, count, query)  a page, as for pager
//   find                        the label of the field that gives the query
//   add                         {fields, action(values)}
//   edit(item)                  {fields, action(values)}
//   remove, subject(item)       deletes an item, and shows which
//   extra(item), tools          further buttons in a row, and above the table
export async function collection({ changed }, { noun, columns, load, find, add, edit, remove, subject, extra, tools }) {
  let query = '';
  const after = async done => {
    if (await done && await changed()) await pages.reload();
  };
  const actions = item => [
    extra?.(item),
    edit && iconButton('edit', `Edit ${noun}`, async () => after(ask({ title: `Edit ${noun}`, ...await edit(item) }))),
    remove && iconButton('trash', `Delete ${noun}`, () => after(confirm('Delete', `this ${noun}`, subject(item), () => remove(item)))),
  ];
  const pages = pager({
    columns: edit || remove ? [...columns, ['', actions, 'short']] : columns,
    load: (cursor, count) => load(cursor, count, query), none: `No ${noun} found.`,
  });
  const field = find && bytesField({ label: find, placeholder: find, name: 'find' });
  const onsubmit = async () => {
    query = field.read();
    await pages.restart();
  };
  await pages.restart();
  return h('div.stack',
    h('form.row', { onsubmit }, field && [field.element, h('button', 'Find')], tools,
      add && button(`Add ${noun}`, () => after(ask({ title: `Add ${noun}`, submit: 'Add', ...add })), { symbol: 'plus' })),
    pages.element);
}

// scan reads a page with HSCAN or its like, as a Map from the first of every `width` words to the last.
// An element that the query names in full comes first, wherever the scan would meet it: `lookUp` gives its words.
export async function scan(client, { command, width, lookUp }, cursor, count, query) {
  const scanner = new Scanner(client, command, ['MATCH', pattern(query)], cursor);
  const words = [...query && !cursor ? await lookUp(query) : [], ...await scanner.next(width * count / 2, count)], items = new Map();
  for (let i = 0; i < words.length; i += width) items.set(words[i], words[i + width - 1]);
  return { items, next: scanner.done ? undefined : scanner.cursor };
}

// withValue is a lookUp by a command that gives an element's value, or null.
export const withValue = (client, ...command) => async name => {
  const value = await client.run(...command, name);
  return value === null ? [] : [name, value];
};

// byRank makes a page of items that are numbered from `start`, and were asked for with one to spare.
export const byRank = (items, start, count) =>
  ({ items: items.slice(0, count).map((item, i) => [start + i, item]), next: items.length > count ? start + count : undefined });

export const valueField = (value = '', label = 'Value') => ({ name: 'value', label, value, rows: 6 });
