// The slow log and the hot keys.
import { unlessRefused } from '../client.js';
import { duration, micros, moment, size } from '../format.js';
import { pairs } from '../gateway.js';
import { badge, bar, card, empty, table } from '../ui/cards.js';
import { button, iconButton, select } from '../ui/controls.js';
import { confirm } from '../ui/dialog.js';
import { data, fill, h, notice, reporting } from '../ui/dom.js';
import { quoted } from '../workbench/quoting.js';

const slowEntries = 128, hotKeys = 10;

function slowLog(client) {
  const body = h('div'), threshold = h('span.muted'), problem = notice();
  const load = () => reporting(problem, async () => {
    const [entries, [setting]] = await Promise.all([client.run('SLOWLOG', 'GET', slowEntries), client.each([['CONFIG', 'GET', 'slowlog-log-slower-than']])]);
    const limit = unlessRefused(setting)?.get('slowlog-log-slower-than');
    fill(threshold, limit && (limit < 0 ? 'Turned off' : `From ${micros(limit)}`));
    fill(body, table([
      ['When', ([, time]) => moment(time * 1000), 'short'], ['Took', ([, , took]) => micros(took), 'number'],
      ['Command', ([, , , command]) => data(quoted(command))], ['Client', ([, , , , address, name]) => data(`${address} ${name}`.trim()), 'short']],
    entries, 'No command has been slow.'));
  });
  const clear = async () => await confirm('Clear', 'the slow log', null, () => client.run('SLOWLOG', 'RESET')) && load();
  load();
  return card('Slow log', [threshold, iconButton('reload', 'Reload the slow log', load), button('Clear', clear)], problem, body);
}

function ranking(title, flat, format, tone) {
  const rows = pairs(flat ?? []);
  return h('div', table([['Key', ([key]) => data(key)], ['', ([, n]) => bar(n / rows[0][1], tone)], [title, ([, n]) => format(n), 'number']], rows, 'No key has been used.'));
}

function hot(client) {
  const body = h('div'), state = h('span'), problem = notice();
  const seconds = select('How long to track', [[10, 'For 10 seconds'], [60, 'For a minute'], [600, 'For 10 minutes']]);
  const sample = select('Sampling', [[1, 'Every command'], [10, '1 in 10'], [100, '1 in 100']]);
  let active = false, shown;
  const toggle = button('Start', async () => {
    await client.run('HOTKEYS', ...active ? ['STOP'] : ['START', 'METRICS', 2, 'CPU', 'NET', 'COUNT', hotKeys, 'DURATION', seconds.value, 'SAMPLE', sample.value]);
    await load();
  }, { kind: 'primary' });

  async function load() {
    const [report] = await client.run('HOTKEYS', 'GET') ?? [];
    const version = JSON.stringify([...report ?? []]);
    if (version === shown) return;
    [shown, active] = [version, report?.get('tracking-active') === '1'];
    toggle.textContent = active ? 'Stop' : 'Start';
    fill(state, report && badge(`${active ? 'Tracking' : 'Tracked'} for ${duration(report.get('collection-duration-ms'))}`, active ? 0 : 'plain'));
    fill(body, report
      ? h('div.cards', ranking('CPU time', report.get('by-cpu-time-us'), micros, 2), ranking('Traffic', report.get('by-net-bytes'), size, 1))
      : empty('Start tracking to see which keys take the most time and traffic. On a loaded server, sample.'));
  }
  client.poll(1000, problem, load);
  return card('Hot keys', [state, seconds, sample, toggle], problem, body);
}

export default { title: 'Slow and hot', icon: 'timer', data: true, show: ({ client, main }) => main.append(hot(client), slowLog(client)) };
