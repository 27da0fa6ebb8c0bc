// The choice between light and dark, which follows the system until the user makes it.

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem('theme') ?? 'system';
}

export function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (localStorage.getItem('theme') ?? system) === 'dark' ? 'light' : 'dark';
  if (next === system) localStorage.removeItem('theme');
  else localStorage.setItem('theme', next);
  applyTheme();
}
