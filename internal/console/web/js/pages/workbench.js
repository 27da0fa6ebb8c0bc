// A prompt for any command, on a connection that keeps its state while the page is open.
import { fromText } from '../bytes.js';
import { empty } from '../ui/cards.js';
import { button } from '../ui/controls.js';
import { confirm } from '../ui/dialog.js';
import { data, fill, h } from '../ui/dom.js';
import { isDestructive, withoutSecrets } from '../workbench/caution.js';
import { Help } from '../workbench/help.js';
import { Line } from '../workbench/line.js';
import { quoted } from '../workbench/quoting.js';

const keptExchanges = 100;

function show({ client, main, head }) {
  const input = h('input.grow', { 'aria-label': 'Command', name: 'command', placeholder: 'Type a command', autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' });
  const welcome = () => empty('Enter runs a command. Up and Down recall earlier ones, and Right completes a name.');
  const transcript = h('div.transcript', { role: 'log', tabindex: 0, 'aria-label': 'Replies' }, welcome());
  const go = h('button.primary', 'Run'), line = new Line(client), help = new Help(client, type), past = [];
  let recalled = 0;

  function type(text) {
    input.value = text;
    input.focus();
    help.show(text);
  }

  async function onsubmit() {
    if (line.busy) return line.stop();
    const typed = input.value, command = await client.words(fromText(typed));
    if (!command.length || line.busy) return;
    const shown = withoutSecrets(command);
    if (isDestructive(command) && !await confirm('Run', 'this command', data(quoted(shown), 1000))) return;
    if (shown === command && past.at(-1) !== typed) past.push(typed);
    [recalled, input.value, go.textContent] = [past.length, '', 'Stop'];
    const output = h('pre'), note = h('small.muted.push', 'running');
    if (transcript.querySelector('.empty') || transcript.children.length >= keptExchanges) transcript.firstChild.remove();
    transcript.append(h('div.exchange', h('div.row', data(quoted(shown)), note), output));
    const follow = () => { transcript.scrollTop = transcript.scrollHeight; };
    follow();
    note.textContent = await line.run(command, output, follow).finally(() => { go.textContent = 'Run'; });
    follow();
  }

  input.addEventListener('input', () => help.show(input.value));
  input.addEventListener('keydown', event => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (step) type(past[recalled = Math.min(Math.max(recalled + step, 0), past.length)] ?? '');
    else if (event.key === 'ArrowRight' && input.selectionStart === input.value.length) type(help.complete(input.value));
    else if (event.key === 'Escape' && line.busy) line.stop();
    else if (event.key !== 'Enter' || !line.busy) return;
    event.preventDefault();
  });
  head.append(button('Clear', () => fill(transcript, welcome())));
  main.append(h('div.aside-layout.workbench.fill', h('section.card.terminal', transcript, h('form.row', { onsubmit }, input, go)), help.element));
  input.focus();
  return help.load(() => input.value);
}

export default { title: 'Workbench', icon: 'prompt', database: true, show };
