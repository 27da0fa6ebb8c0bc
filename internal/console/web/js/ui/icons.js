// Icons, as strokes on a grid of 24.
import { h, svg } from './dom.js';

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const strokes = {
  pulse: 'M2 13h5l3-8 4 14 3-6h5',
  key: `${circle(7, 16, 4)}M10 13l10-9M16 8l3 3`,
  prompt: 'M4 6l6 6-6 6M13 19h7',
  search: `${circle(10, 10, 7)}M15 15l6 6`,
  broadcast: `${circle(12, 12, 1.5)}M8 7a7 7 0 0 0 0 10M16 7a7 7 0 0 1 0 10M4.5 4a12 12 0 0 0 0 16M19.5 4a12 12 0 0 1 0 16`,
  timer: `${circle(12, 13, 8)}M12 9v4l3 2M9 2h6`,
  bars: 'M4 6h16M4 12h10M4 18h5',
  network: 'M9 3h6v5H9zM2 16h6v5H2zM16 16h6v5h-6zM12 8v4M5 16v-4h14v4',
  user: `${circle(12, 8, 4)}M4 21c1-8 15-8 16 0`,
  theme: `${circle(12, 12, 9)}M12 3v18M12 8h7M12 12h9M12 16h7`,
  leave: 'M10 4H4v16h6M10 12h11M17 8l4 4-4 4',
  plus: 'M12 5v14M5 12h14',
  edit: 'M4 20l1-5L16 4l4 4L9 19zM13 7l4 4',
  trash: 'M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13',
  reload: 'M19 8a8 8 0 1 0 1 5M20 3v5h-5',
  next: 'M9 6l6 6-6 6',
  tree: 'M4 5h10M7 5v14h4M7 12h4M14 12h6M14 19h6',
  check: 'M5 13l4 4L19 7',
  close: 'M6 6l12 12M18 6L6 18',
};

export const icon = name => svg('svg.icon', { viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: strokes[name] }));

export const brand = () => h('div.brand', h('img', { src: 'icon.svg', alt: '', width: 28, height: 28 }), 'Sorrel');
