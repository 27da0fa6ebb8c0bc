// The types, by the names that TYPE gives. Each has:
//   label, tone                  for its badge
//   length                       the command that counts its parts, and what they are called
//   view({client, key, changed}) its element; changed refreshes the heading, and says whether the key is still there
//   fields, create(key, values)  the form for a new key, and the command that makes it
import { badge } from '../ui/cards.js';
import array from './array.js';
import hash from './hash.js';
import json from './json.js';
import list from './list.js';
import series from './series.js';
import set from './set.js';
import { bloom, countMin, cuckoo, digest, topK } from './sketches.js';
import stream from './stream.js';
import string from './string.js';
import vectorset from './vectors.js';
import zset from './zset.js';

export const types = new Map(Object.entries({
  string, hash, list, set, zset, stream, array, 'ReJSON-RL': json, 'TSDB-TYPE': series, vectorset,
  'MBbloom--': bloom, MBbloomCF: cuckoo, 'CMSk-TYPE': countMin, 'TopK-TYPE': topK, 'TDIS-TYPE': digest,
}));

export const typeChoices = Array.from(types, ([name, type]) => [name, type.label]);

export const typeBadge = name => badge(types.get(name)?.label ?? name, types.get(name)?.tone ?? 'plain');
