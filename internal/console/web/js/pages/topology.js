// A map of the servers that this one knows: its replicas, its group, or the cluster's slots.
import { infoParts, unlessRefused } from '../client.js';
import { count, percent, plural, size } from '../format.js';
import { pairs } from '../gateway.js';
import { badge, card, empty, tiles } from '../ui/cards.js';
import { data, fill, h } from '../ui/dom.js';

const slotCount = 16384, tones = 6, listedRanges = 8;

const address = (host, port) => host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
const behind = (primary, replica) => primary - replica > 0 ? `${size(primary - replica)} behind` : 'Up to date';

function server({ name, role, own, trouble, detail }, tone = 0) {
  return h(`div.server.tone-${trouble ? 'bad' : tone}`,
    h('div.row', data(name), own && badge('This server', 'plain')),
    h('div.row', badge(role, trouble ? 'plain' : tone), trouble && badge(trouble, 'bad'), h('span.muted', detail)));
}

// family draws a server with a line to each one that follows it.
const family = (leader, followers) => h('div.family', leader, h('ul.followers', followers.map(follower => h('li', follower))));

async function replication(client) {
  const info = await client.info('replication', 'server'), name = address(location.hostname.replace(/[[\]]/g, ''), info.tcp_port);
  const replicas = Object.keys(info).filter(field => /^slave\d+$/.test(field)).map(field => infoParts(info[field])).map(replica => server({
    name: address(replica.ip, replica.port), role: 'Replica', trouble: replica.state !== 'online' && 'Syncing',
    detail: replica.state === 'online' && behind(info.master_repl_offset, replica.offset),
  }, 1));
  const detail = `Offset ${count(info.slave_repl_offset ?? info.master_repl_offset)}`;
  if (info.role === 'master') {
    return card('Replication', null, family(server({ name, role: 'Primary', own: true, detail }), replicas),
      !replicas.length && h('p.muted', 'No replica follows this server.'));
  }
  const [, host, port, state] = await client.run('ROLE');
  const primary = server({ name: address(host, port), role: 'Primary', trouble: state !== 'connected' && (state === 'sync' ? 'Syncing' : 'Link down') });
  const own = server({ name, role: 'Replica', own: true, detail }, 1);
  return card('Replication', null, family(primary, [replicas.length ? h('div.stack', own, family(h('span.muted', 'Its own replicas'), replicas)) : own]));
}

// groups shows what Sentinel's discovery commands tell, whether a Sentinel or a group's member answers them.
async function groups(client) {
  const at = node => address(node.get('ip'), node.get('port'));
  const member = (node, role, tone, detail) => server({
    name: at(node), role, detail,
    trouble: /_down/.test(node.get('flags')) ? 'Down' : node.get('master-link-status') === 'err' && 'Link down',
  }, tone);
  return Promise.all((await client.run('SENTINEL', 'MASTERS')).map(async primary => {
    const name = primary.get('name'), [replicas, watchers] = await client.all([['SENTINEL', 'REPLICAS', name], ['SENTINEL', 'SENTINELS', name]]);
    // A group's members watch each other, and give no offsets.
    const members = new Set([primary, ...replicas].map(at)), sentinels = watchers.filter(watcher => !members.has(at(watcher)));
    const offset = replica => replica.get('slave-repl-offset') > 0 && `Offset ${count(replica.get('slave-repl-offset'))}`;
    return card(['Group ', data(name)], h('span.muted', `Quorum ${primary.get('quorum')} · epoch ${primary.get('config-epoch')}`),
      family(member(primary, 'Primary', 0), replicas.map(replica => member(replica, 'Replica', 1, offset(replica)))),
      sentinels.length > 0 && [h('h3', 'Also watched by'), h('div.row', sentinels.map(sentinel => member(sentinel, 'Sentinel', 3)))]);
  }));
}

function shardCard({ ranges, slots, nodes }, index, ownID) {
  const tone = index % tones, leader = nodes.find(node => node.get('role') === 'master' && node.get('health') === 'online') ?? nodes[0];
  const draw = node => server({
    name: address(node.get('ip') || node.get('endpoint'), node.get('port') ?? node.get('tls-port')), own: node.get('id') === ownID,
    role: node.get('role') === 'master' ? 'Primary' : 'Replica', trouble: node.get('health') !== 'online' && node.get('health'), detail: node.get('id').slice(0, 8),
  }, tone);
  const listed = ranges.slice(0, listedRanges).map(([first, last]) => first === last ? first : `${first}–${last}`).join(', ');
  return card(slots ? `Slots ${listed}${ranges.length > listedRanges ? ', …' : ''}` : 'No slots', badge(plural(slots, 'slot'), tone),
    leader && family(draw(leader), nodes.filter(node => node !== leader).map(draw)));
}

async function cluster(client) {
  const [reply, ownID, info] = await client.all([['CLUSTER', 'SHARDS'], ['CLUSTER', 'MYID'], ['CLUSTER', 'INFO']]);
  const shards = reply.map(shard => {
    const ranges = pairs(shard.get('slots').map(Number));
    return { ranges, nodes: shard.get('nodes'), slots: ranges.reduce((sum, [first, last]) => sum + last - first + 1, 0) };
  }).sort((a, b) => (a.ranges[0]?.[0] ?? slotCount) - (b.ranges[0]?.[0] ?? slotCount));
  const strip = shards.flatMap((shard, i) => shard.ranges.map(([first, last]) => h(`div.tone-${i % tones}`,
    { title: `${first}–${last}`, style: { left: `${100 * first / slotCount}%`, width: `${100 * (last - first + 1) / slotCount}%` } })));
  return [
    tiles([
      ['State', info.includes('cluster_state:ok') ? 'Serving' : h('span.error', 'Down')], ['Shards', count(shards.length)],
      ['Nodes', count(shards.flatMap(shard => shard.nodes).length)], ['Slots assigned', percent(shards.reduce((sum, shard) => sum + shard.slots, 0) / slotCount)]]),
    card('Slots', null, h('div.slots', { role: 'img', 'aria-label': 'The slots, in the colours of their shards' }, strip),
      h('div.row.muted', '0', h('span.push', count(slotCount - 1)))),
    shards.map((shard, i) => shardCard(shard, i, ownID))];
}

async function show({ client, main, problem, mode }) {
  const body = h('div.stack');
  main.append(body);
  const [discovery] = mode === 'standalone' ? await client.each([['SENTINEL', 'MASTERS']]) : [];
  const views = { cluster: [cluster], sentinel: [groups] }[mode] ?? (unlessRefused(discovery)?.length ? [groups, replication] : [replication]);
  await client.poll(2000, problem, async () => {
    const cards = (await Promise.all(views.map(view => view(client)))).flat();
    fill(body, cards.length ? cards : h('div.card', empty('This Sentinel watches no primary.')));
  });
}

export default { title: 'Topology', icon: 'network', show };
