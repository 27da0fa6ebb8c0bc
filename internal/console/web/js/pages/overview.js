// Live charts of what the server is doing.
import { infoParts, unlessRefused } from '../client.js';
import { compact, count, duration, micros, percent, size } from '../format.js';
import { card, facts, tiles } from '../ui/cards.js';
import { chart } from '../ui/chart.js';
import { fill, h } from '../ui/dom.js';

const intervalMs = 1000, shortestSpanMs = 30_000, longestSpanMs = 300_000;

// Each plot takes its values from an Interval. A Sentinel has no figures for those marked `data`.
const allPlots = [
  { label: 'Throughput', format: compact, unit: 'count', series: [['Commands/s', 0]], values: span => [span.rate('total_commands_processed')] },
  { label: 'Latency', data: true, format: micros, series: [['Mean', 1], ['99% within', 3]], values: span => [span.change('usec') / span.change('calls'), span.percentile(0.99)] },
  { label: 'Memory', data: true, format: size, unit: 'bytes', series: [['Used', 3], ['Resident', 'plain']], values: ({ now }) => [+now.used_memory, +now.used_memory_rss] },
  { label: 'Hit rate', data: true, format: percent, ceiling: 1, series: [['Reads that found their key', 4]], values: span => [span.hitRate()] },
  { label: 'Clients', format: compact, unit: 'count', series: [['Connected', 2], ['Blocked', 5]], values: ({ now }) => [+now.connected_clients, +now.blocked_clients] },
  { label: 'Network', format: size, unit: 'bytes', series: [['In/s', 1], ['Out/s', 0]], values: span => [span.rate('total_net_input_bytes'), span.rate('total_net_output_bytes')] },
];

// Interval is the time between two samples. What it cannot know, as after CONFIG RESETSTAT, is NaN.
class Interval {
  constructor(before, now) {
    Object.assign(this, { before, now });
  }

  change(name) {
    const change = this.now[name] - this.before?.[name];
    return change >= 0 ? change : NaN;
  }

  rate(name) {
    return this.change(name) / this.change('time') * 1000;
  }

  hitRate() {
    return this.change('keyspace_hits') / (this.change('keyspace_hits') + this.change('keyspace_misses'));
  }

  percentile(share) {
    if (!this.before) return NaN;
    const buckets = Array.from(this.now.buckets, ([bound, calls]) => [bound, calls - (this.before.buckets.get(bound) ?? 0)]).sort((a, b) => a[0] - b[0]);
    let left = share * buckets.reduce((sum, [, calls]) => sum + calls, 0);
    return left > 0 ? buckets.find(([, calls]) => (left -= calls) <= 0)?.[0] : NaN;
  }
}

const total = (info, prefix, part) => Object.keys(info).filter(name => prefix.test(name)).reduce((sum, name) => sum + Number(infoParts(info[name])[part]), 0);

// mergeHistograms adds up the commands' cumulative histograms, as calls by a bucket's upper bound.
function mergeHistograms(histograms) {
  const buckets = new Map();
  for (const histogram of histograms?.values() ?? []) {
    let below = 0;
    for (const [bound, calls] of histogram.get('histogram_usec')) {
      buckets.set(+bound, (buckets.get(+bound) ?? 0) + (calls - below));
      below = calls;
    }
  }
  return buckets;
}

function headline(span) {
  const { now } = span, known = (value, format) => Number.isFinite(value) ? format(value) : '–';
  return tiles([
    ['Commands/s', known(span.rate('total_commands_processed'), count)],
    ...now.used_memory ? [['Keys', count(total(now, /^db\d+$/, 'keys'))], ['Memory', size(now.used_memory)], ['Hit rate', known(span.hitRate(), percent)]] : [],
    ['Clients', count(now.connected_clients)]]);
}

function describe(info) {
  const limit = Number(info.maxmemory_effective);
  return facts([
    ['Version', info.sorrel_version], ['Mode', info.redis_mode], ['Role', { master: 'Primary', slave: 'Replica' }[info.role]],
    ['Up for', duration(info.uptime_in_seconds * 1000)], ['Memory limit', info.maxmemory_policy && (limit ? size(limit) : 'None')], ['Eviction', info.maxmemory_policy],
    ['Journal', { 0: 'Off', 1: info.aof_last_write_status === 'ok' ? 'On' : h('span.error', 'Failing') }[info.aof_enabled]]]);
}

async function show({ client, main, problem, mode }) {
  const plots = allPlots.filter(plot => !plot.data || mode !== 'sentinel');
  const top = h('div'), about = h('div'), charts = plots.map(plot => chart({ ...plot, height: 140 }));
  main.append(top, h('div.cards', plots.map((plot, i) => card(plot.label, null, charts[i].element))), card('Server', null, about));
  let before = null, history = [], histograms = true;
  await client.poll(intervalMs, problem, async () => {
    const [info, [reply]] = await Promise.all([client.info('default', 'commandstats'), client.each(histograms ? [['LATENCY', 'HISTOGRAM']] : [])]);
    histograms = unlessRefused(reply);
    const now = {
      ...info, time: Date.now(), buckets: mergeHistograms(histograms),
      usec: total(info, /^cmdstat_/, 'usec'), calls: total(info, /^cmdstat_/, 'calls'),
    };
    const span = new Interval(before, now);
    before = now;
    history = [...history.filter(([time]) => time > now.time - longestSpanMs), [now.time, plots.map(plot => plot.values(span))]];
    charts.forEach((each, i) => each.draw(history.map(([time, values]) => [time, ...values[i]]), Math.min(history[0][0], now.time - shortestSpanMs)));
    fill(top, headline(span));
    fill(about, describe(info));
  });
}

export default { title: 'Overview', icon: 'pulse', show };
