// A table that holds one page at a time, however long its source is.
import { statuses } from '../gateway.js';
import { table } from './cards.js';
import { button } from './controls.js';
import { fill, h, notice, reporting } from './dom.js';

const pageSizes = [100, 10, 1];

// fitting calls load with fewer items while their reply is too large.
export async function fitting(load) {
  for (const size of pageSizes) {
    try {
      return await load(size);
    } catch (error) {
      if (error.status !== statuses.replyTooLarge || size === 1) throw error;
    }
  }
}

// pager calls load(cursor, count) for {items, next}. The first cursor is undefined, and so is the last `next`.
export function pager({ columns, load, none }) {
  let trail = [undefined], next, turn = 0;
  const body = h('div'), problem = notice(), position = h('span.muted');
  const back = button('Previous', () => trail.length > 1 && show(trail.slice(0, -1)));
  const forward = button('Next', () => next !== undefined && show([...trail, next]));
  const footer = h('div.row', { hidden: true }, position, h('div.row.push', back, forward));

  const show = wanted => reporting(problem, async () => {
    const mine = ++turn, page = await fitting(size => load(wanted.at(-1), size));
    if (mine !== turn) return;
    [trail, next] = [wanted, page.next];
    fill(body, table(columns, page.items, next === undefined ? none : 'Nothing in this part. There is more to look through.'));
    back.ariaDisabled = trail.length === 1;
    forward.ariaDisabled = next === undefined;
    footer.hidden = trail.length === 1 && next === undefined;
    position.textContent = `Page ${trail.length}`;
  });
  return { element: h('div.stack', problem, body, footer), restart: () => show([undefined]), reload: () => show(trail) };
}

// cut makes a page from items that were asked for with one to spare, whose cursor starts the next.
export const cut = (items, count, cursorOf) =>
  ({ items: items.slice(0, count), next: items.length > count ? cursorOf(items[count]) : undefined });
