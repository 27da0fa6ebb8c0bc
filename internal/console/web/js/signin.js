// The sign-in screen.
import { fromText } from './bytes.js';
import { signIn } from './gateway.js';
import { brand } from './ui/icons.js';
import { h, notice, reporting } from './ui/dom.js';
import { labelled } from './ui/fields.js';

export function signInScreen(message, enter) {
  const user = h('input', { name: 'user', placeholder: 'default', autocomplete: 'username', autocapitalize: 'off' });
  const password = h('input', { name: 'password', type: 'password', autocomplete: 'current-password' });
  const problem = notice(message);
  const onsubmit = () => reporting(problem, async () => enter(await signIn(fromText(user.value), fromText(password.value))));
  return h('div.sign-in', h('form.card', { onsubmit },
    brand(),
    h('div', h('h1', 'Sign in'), h('p.muted', `Use one of the ACL users of ${location.hostname}.`)),
    labelled('User', user), labelled('Password', password), problem,
    h('button.primary', 'Sign in')));
}
