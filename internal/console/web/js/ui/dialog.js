// Modal forms and confirmations.
import { button } from './controls.js';
import { h, notice, reporting } from './dom.js';
import { formField, readFields } from './fields.js';

// ask shows a form and passes its values to `action`. A Problem keeps the form open. The
// promise says whether the action was done. A dangerous one starts with the focus on Cancel.
export function ask({ title, body, fields: specs = [], submit = 'Save', danger = false, action }) {
  const fields = specs.map(formField), problem = notice();
  const cancel = button('Cancel', () => dialog.close()), go = h(danger ? 'button.danger' : 'button.primary', submit);
  const onsubmit = async () => {
    if (go.ariaDisabled) return;
    go.ariaDisabled = true;
    await reporting(problem, async () => {
      await action?.(readFields(fields));
      dialog.close('done');
    }).finally(() => { go.ariaDisabled = null; });
  };
  const onkeydown = event => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && !danger && form.requestSubmit();
  const form = h('form.stack', { onsubmit, onkeydown },
    h('h2', title), body, fields.map(field => field.element), problem, h('footer.row', cancel, go));
  const dialog = h('dialog', { 'aria-label': title }, form);
  document.body.append(dialog);
  dialog.showModal();
  if (danger) cancel.focus();
  addEventListener('hashchange', () => dialog.close(), { once: true });
  return new Promise(resolve => dialog.addEventListener('close', () => {
    dialog.remove();
    resolve(dialog.returnValue === 'done');
  }));
}

// confirm asks before something that cannot be undone. `subject` shows what it is done to.
export const confirm = (verb, noun, subject, action) => ask({
  title: `${verb} ${noun}?`, submit: verb, danger: true, action,
  body: [subject && h('p', subject), h('p.muted', 'This cannot be undone.')],
});
