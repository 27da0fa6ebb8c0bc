// Prefixes of keys, which end at a colon.

// groupByPrefix divides items by the part of their key from `offset` up to the next colon.
export function groupByPrefix(items, offset, keyOf = item => item) {
  const folders = new Map(), leaves = [];
  for (const item of items) {
    const key = keyOf(item), end = key.indexOf(':', offset) + 1, prefix = key.slice(0, end);
    if (!end) leaves.push(item);
    else if (folders.has(prefix)) folders.get(prefix).push(item);
    else folders.set(prefix, [item]);
  }
  return { folders, leaves };
}
