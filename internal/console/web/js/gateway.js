// Requests to the server's gateway, and the session that they belong to.
import { toText } from './bytes.js';

// A Problem is something to tell the user, where any other error is a bug.
export class Problem extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const statuses = { badRequest: 400, signedOut: 401, requestTooLarge: 413, replyTooLarge: 507 };

// session fires "ended" when the server no longer knows this browser.
export const session = new EventTarget();

async function post(path, body, signal) {
  const headers = { 'Content-Type': 'application/json', 'Sorrel-Proof': localStorage.getItem('proof') ?? '' };
  const response = await fetch(`api/${path}`, { method: 'POST', headers, body: JSON.stringify(body), signal });
  if (response.ok) return response;
  const message = (await response.text()).trim();
  if (response.status === statuses.signedOut && path !== 'sign-in') {
    session.dispatchEvent(new CustomEvent('ended', { detail: message }));
  }
  throw new Problem(message, response.status);
}

// fetch reports a failure of the network as a TypeError.
function explain(error) {
  throw error instanceof TypeError ? new Problem('The server cannot be reached.') : error;
}

export const request = (path, body, signal) => post(path, body, signal).then(response => response.json()).catch(explain);

export async function signIn(user, password) {
  const identity = await request('sign-in', { user, password });
  localStorage.setItem('proof', identity.proof);
  return identity;
}

export async function signOut() {
  await request('sign-out', {});
  localStorage.removeItem('proof');
  session.dispatchEvent(new CustomEvent('ended', { detail: '' }));
}

// listen yields the replies of a subscription or MONITOR, as many at a time as have arrived.
export async function* listen(command, signal) {
  const response = await post('listen', command, signal).catch(explain);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ;) {
    const { value, done } = await reader.read().catch(explain);
    if (done) return;
    const lines = value.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop();
    yield lines.map(line => JSON.parse(line));
  }
}

// plain turns a reply into arrays, Maps, booleans, nulls and Problems. All else, numbers too, is a byte string.
export function plain({ k: kind, t: text = '', e: elements = [] }) {
  switch (kind) {
    case '_': return null;
    case '#': return text === 't';
    case '-': case '!': return new Problem(toText(text));
    case '=': return text.slice(4);
    case '%': return new Map(pairs(elements.map(plain)));
    case '*': case '~': case '>': return elements.map(plain);
    default: return text;
  }
}

export const pairs = flat => Array.from({ length: flat.length >> 1 }, (_, i) => [flat[2 * i], flat[2 * i + 1]]);
