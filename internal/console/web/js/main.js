// Starts the console, and moves between the sign-in screen and the pages.
import { Problem, request, session, signIn } from './gateway.js';
import { showShell } from './shell.js';
import { signInScreen } from './signin.js';
import { applyTheme } from './theme.js';
import { toast } from './ui/toast.js';

const app = document.getElementById('app');
let visit = null;

function enter({ user }) {
  visit = new AbortController();
  showShell(app, user, visit.signal).catch(turnedAway);
}

function askToSignIn(message) {
  visit?.abort();
  visit = null;
  document.title = 'Sign in · Sorrel';
  app.replaceChildren(signInScreen(message, enter));
  app.querySelector('input').focus();
}

function turnedAway(error) {
  if (!(error instanceof Problem)) throw error;
  askToSignIn(error.message);
}

addEventListener('unhandledrejection', event => {
  const { reason } = event;
  if (reason instanceof Problem && visit) toast(reason.message, 'bad');
  if (reason instanceof Problem || reason?.name === 'AbortError') event.preventDefault();
});
session.addEventListener('ended', event => visit && askToSignIn(event.detail));

applyTheme();
try {
  const identity = await request('session', {});
  if (identity.user) enter(identity);
  else if (identity.open) enter(await signIn('', ''));
  else askToSignIn('');
} catch (error) {
  turnedAway(error);
}
