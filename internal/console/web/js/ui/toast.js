// Short messages that go away by themselves.
import { h } from './dom.js';

export function toast(message, tone = 0) {
  const element = h(`div.toast.tone-${tone}`, message);
  document.getElementById('toasts').replaceChildren(element);
  setTimeout(() => element.remove(), tone === 'bad' ? 8000 : 2500);
}
