// Subscribing and publishing.
import { unlessRefused } from '../client.js';
import { clock, count, plural } from '../format.js';
import { Problem, listen, pairs, plain } from '../gateway.js';
import { badge, card, table } from '../ui/cards.js';
import { button, iconButton, select } from '../ui/controls.js';
import { data, fill, h, notice, reporting } from '../ui/dom.js';
import { bytesField, formField } from '../ui/fields.js';

const keptMessages = 200, listedChannels = 50, redrawMs = 100;

function messages(client) {
  const kind = select('Kind', [['PSUBSCRIBE', 'Pattern'], ['SUBSCRIBE', 'Channel'], ['SSUBSCRIBE', 'Shard channel']]);
  const name = bytesField({ label: 'Subscribe to', name: 'subscription', value: '*' });
  const toggle = h('button.primary', 'Subscribe'), state = h('span'), problem = notice(), body = h('div');
  let subscription = null, confirmed = false, kept = [], received = 0, timer = null;

  function render() {
    timer = null;
    toggle.textContent = subscription ? 'Unsubscribe' : 'Subscribe';
    kind.disabled = name.input.disabled = Boolean(subscription);
    fill(state, confirmed && badge(`Listening · ${count(received)} received`, 0));
    fill(body, table([['Time', ({ time }) => clock(time), 'short'], ['Channel', ({ channel }) => data(channel), 'narrow'], ['Message', ({ message }) => data(message, 1000)]],
      kept.toReversed(), subscription ? 'Waiting for messages.' : 'Subscribe to see messages as they are published.'));
  }
  function take(reply) {
    if (reply instanceof Problem) throw reply;
    confirmed = true;
    if (!reply[0].endsWith('message')) return;
    received++;
    kept.push({ time: Date.now(), channel: reply.at(-2), message: reply.at(-1) });
  }
  async function subscribe() {
    const command = [kind.value, name.read()];
    [subscription, received] = [new AbortController(), 0];
    render();
    try {
      for await (const replies of listen(command, client.until(subscription.signal).signal)) {
        replies.map(plain).forEach(take);
        kept = kept.slice(-keptMessages);
        timer ??= setTimeout(render, redrawMs);
      }
      throw new Problem('The server ended the subscription.');
    } finally {
      [subscription, confirmed] = [null, false];
      render();
    }
  }

  render();
  return card('Messages', [state, button('Clear', () => { kept = []; render(); })],
    h('form.row', { onsubmit: () => subscription ? subscription.abort() : reporting(problem, subscribe) }, kind, name.element, toggle), problem, body);
}

function publisher(client) {
  const channel = formField({ name: 'channel', label: 'Channel' }), message = formField({ name: 'message', label: 'Message', rows: 3 });
  const kind = select('Kind of channel', [['PUBLISH', 'Channel'], ['SPUBLISH', 'Shard channel']]), result = h('p.muted', { role: 'status' }), problem = notice();
  const onsubmit = () => reporting(problem, async () => {
    result.textContent = `Sent to ${plural(await client.run(kind.value, channel.read(), message.read()), 'subscriber')}.`;
  });
  return card('Publish', null, h('form.stack', { onsubmit }, channel.element, message.element, problem, h('div.row', kind, h('button.push', 'Publish')), result));
}

function channels(client) {
  const body = h('div'), problem = notice();
  const load = () => reporting(problem, async () => {
    const names = await client.run('PUBSUB', 'CHANNELS');
    const [counts] = await client.each([['PUBSUB', 'NUMSUB', ...names.sort().slice(0, listedChannels)]]);
    const rows = counts instanceof Map ? [...counts] : pairs(unlessRefused(counts, []));
    fill(body, table([['Channel', ([name]) => data(name)], ['Subscribers', ([, n]) => count(n), 'number']], rows, 'No channel has a subscriber.'),
      names.length > listedChannels && h('p.muted', `And ${count(names.length - listedChannels)} more.`));
  });
  load();
  return card('Active channels', iconButton('reload', 'Reload the channels', load), problem, body);
}

export default {
  title: 'Pub/sub', icon: 'broadcast',
  show: ({ client, main }) => main.append(h('div.aside-layout', messages(client), h('div.stack', publisher(client), channels(client)))),
};
