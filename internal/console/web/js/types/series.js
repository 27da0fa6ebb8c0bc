// Time series: a plot, and the samples, newest first.
import { count, decimal, duration, moment } from '../format.js';
import { badge, facts } from '../ui/cards.js';
import { chart } from '../ui/chart.js';
import { select } from '../ui/controls.js';
import { data, fill, h } from '../ui/dom.js';
import { cut } from '../ui/pager.js';
import { collection } from './collection.js';

const plottedPoints = 600;
// The server reads every sample of a range to average it, so a plot covers about this many at most.
const maxPlottedSamples = 2e6;
const spans = [[Infinity, 'All'], [36e5, 'Last hour'], [864e5, 'Last day'], [7 * 864e5, 'Last week'], [30 * 864e5, 'Last 30 days']];

const sampleField = value => ({ name: 'value', label: 'Value', value, plain: true, required: true });
const fields = [{ name: 'time', label: 'Timestamp', value: '*', plain: true, required: true, hint: 'Milliseconds since 1970, or * for now.' }, sampleField()];
const create = (key, { time, value }) => ['TS.ADD', key, time, value];

async function view(context) {
  const { client, key } = context;
  const plot = chart({ label: 'The samples over time', series: [['Value', 1]], format: decimal, height: 220, fromZero: false });
  const summary = h('div.stack'), note = h('span.muted.grow'), span = select('Span', spans, () => draw());

  async function draw() {
    const info = await client.run('TS.INFO', key);
    const [samples, first, last, retention] = ['totalSamples', 'firstTimestamp', 'lastTimestamp', 'retentionTime'].map(name => Number(info.get(name)));
    const affordable = Math.ceil((last - first) * Math.min(maxPlottedSamples / (samples || 1), 1));
    const width = Math.min(Number(span.value), affordable), from = BigInt(info.get('lastTimestamp')) - BigInt(width);
    const bucket = samples > plottedPoints && BigInt(Math.ceil((width + 1) / plottedPoints));
    const points = await client.run('TS.RANGE', key, from < 0 ? 0 : from, '+', 'COUNT', 2 * plottedPoints, ...bucket ? ['AGGREGATION', 'avg', bucket] : []);
    plot.draw(points.map(point => point.map(Number)));
    note.textContent = [bucket && `Averages over ${duration(Number(bucket))}.`,
      width < Math.min(span.value, last - first) && `Only the last ${duration(width)} are plotted.`].filter(Boolean).join(' ');
    fill(summary, facts([
      ['Samples', count(samples)], ['Retention', retention ? duration(retention) : 'No limit'], ['Duplicates', info.get('duplicatePolicy')],
      ['Compaction rules', count(info.get('rules').size)]]),
    info.get('labels').size > 0 && h('div.row', Array.from(info.get('labels'), ([name, value]) => badge(data(`${name}=${value}`, 60), 'plain'))));
  }

  const changed = async () => await context.changed() && (await draw(), true);
  const [table] = await Promise.all([collection({ changed }, {
    noun: 'sample', find: 'Start at timestamp',
    columns: [['Time', ([time]) => moment(time)], ['Timestamp', ([time]) => time], ['Value', ([, value]) => value, 'number']],
    load: async (cursor, size, query) => cut(await client.run('TS.REVRANGE', key, '-', cursor ?? (query || '+'), 'COUNT', size + 1), size, ([time]) => time),
    add: { fields, action: values => client.run(...create(key, values)) },
    edit: ([time, seen]) => ({
      body: h('p', moment(time)), fields: [sampleField(seen)],
      action: ({ value }) => client.change(key, ['TS.RANGE', key, time, time], [[time, seen]], ['TS.ADD', key, time, value, 'ON_DUPLICATE', 'LAST']),
    }),
    subject: ([time, value]) => `${value} at ${moment(time)}`, remove: ([time]) => client.run('TS.DEL', key, time, time),
  }), draw()]);
  return h('div.stack', summary, h('div.row', note, span), plot.element, table);
}

export default { label: 'Time series', tone: 1, view, fields, create };
