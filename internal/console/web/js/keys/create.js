// The form for a new key.
import { typeChoices, types } from '../types/index.js';
import { ask } from '../ui/dialog.js';
import { fill, h } from '../ui/dom.js';
import { formField, readFields } from '../ui/fields.js';

export function createKey(client, created) {
  const name = formField({ name: 'key', label: 'Name' }), choice = formField({ name: 'type', label: 'Type', options: typeChoices });
  const rest = h('div.stack');
  let fields;
  function showFields() {
    fields = types.get(choice.read()).fields.map(formField);
    fill(rest, fields.map(field => field.element));
  }
  choice.input.addEventListener('change', showFields);
  showFields();
  return ask({
    title: 'New key', submit: 'Create', body: [name.element, choice.element, rest],
    async action() {
      const key = name.read();
      await client.add(key, ['EXISTS', key], '0', await types.get(choice.read()).create(key, readFields(fields), client));
      created(key);
    },
  });
}
