// A line chart over time. The pointer or the arrow keys pick a moment, whose values the legend shows.
import { clock, day, moment } from '../format.js';
import { fill, h, svg } from './dom.js';

const margin = { top: 8, right: 6, bottom: 20, left: 56 };

// ticks returns round values that enclose a range. With a `unit`, 'bytes' or 'count', they are whole.
function ticks(low, high, unit) {
  const rough = (high - low || Math.abs(high) || 1) / 3;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = unit === 'bytes' ? 2 ** Math.ceil(Math.log2(rough)) : [1, 2, 5, 10].map(n => n * power).find(n => n >= rough);
  const step = unit ? Math.max(round, 1) : round;
  const first = Math.floor(low / step), steps = Math.max(Math.ceil(high / step) - first, 1);
  return Array.from({ length: Math.min(steps, 8) + 1 }, (_, i) => (first + i) * step);
}

// runs splits a series where it has no value.
function runs(points, column) {
  const all = [[]];
  for (const point of points) {
    if (Number.isFinite(point[column])) all.at(-1).push(point);
    else all.push([]);
  }
  return all.filter(run => run.length);
}

// chart takes series as [name, tone]. Its draw takes points as [time in ms, a value for each series].
export function chart({ label, series, format, height = 150, fromZero = true, unit, ceiling }) {
  const legend = h('div.legend'), plot = svg('svg', { height, tabindex: 0, role: 'img', 'aria-label': label });
  let points = [], start = 0, end = 1, picked = null, x = () => 0;

  function render() {
    const width = plot.clientWidth, bottom = height - margin.bottom;
    if (!width) return;
    const values = points.flatMap(point => point.slice(1)).filter(Number.isFinite);
    const blank = !values.length;
    if (fromZero || blank) values.push(0);
    const levels = ticks(Math.min(...values), ceiling ?? Math.max(...values), unit);
    const y = value => bottom - (value - levels[0]) / (levels.at(-1) - levels[0] || 1) * (bottom - margin.top);
    x = time => margin.left + (time - start) / (end - start || 1) * (width - margin.left - margin.right);
    const at = points[picked] ?? points.at(-1), timeText = end - start > 2 * 864e5 ? day : clock;
    fill(plot,
      levels.map(level => [
        svg('line.rule', { x1: margin.left, x2: width - margin.right, y1: y(level), y2: y(level) }),
        !blank && svg('text', { x: margin.left - 8, y: y(level) + 4, 'text-anchor': 'end' }, format(level))]),
      points.length > 0 && ['start', 'middle', 'end'].map((anchor, i) => {
        const time = start + (end - start) * i / 2;
        return svg('text', { x: x(time), y: height - 4, 'text-anchor': anchor }, timeText(time));
      }),
      points[picked] && svg('line.cursor', { x1: x(at[0]), x2: x(at[0]), y1: margin.top, y2: bottom }),
      series.map(([, tone], i) => svg(`g.tone-${tone}`,
        runs(points, i + 1).map(run => {
          const d = `M${run.map(point => `${x(point[0])} ${y(point[i + 1])}`).join('L')}h0`;
          return [svg('path.area', { d: `${d}V${bottom}H${x(run[0][0])}Z` }), svg('path.line', { d })];
        }),
        Number.isFinite(at?.[i + 1]) && svg('circle', { cx: x(at[0]), cy: y(at[i + 1]), r: 3 }))));
    fill(legend,
      series.map(([name, tone], i) => h(`span.tone-${tone}`, h('i'), `${name} `, h('b', Number.isFinite(at?.[i + 1]) ? format(at[i + 1]) : '–'))),
      points[picked] && h('span.push', (end - start > 36e5 ? moment : clock)(at[0])));
  }

  function pick(index) {
    picked = index;
    render();
  }
  plot.addEventListener('pointermove', event => {
    const left = event.clientX - plot.getBoundingClientRect().left, distances = points.map(point => Math.abs(x(point[0]) - left));
    pick(distances.indexOf(Math.min(...distances)));
  });
  plot.addEventListener('keydown', event => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) pick(Math.min(Math.max((picked ?? points.length) + step, 0), points.length - 1));
  });
  for (const name of ['pointerleave', 'blur']) plot.addEventListener(name, () => pick(null));
  const element = h('div.chart', legend, plot);
  new ResizeObserver(() => requestAnimationFrame(render)).observe(element);

  return {
    element,
    draw(newPoints, from = newPoints[0]?.[0]) {
      [points, start, end] = [newPoints, from, newPoints.at(-1)?.[0]];
      render();
    },
  };
}
