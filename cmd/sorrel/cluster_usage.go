package main

const clusterUsage = `Usage: sorrel cluster ACTION ...

  demo        runs a cluster of six nodes on this machine, until Ctrl-C
  create      makes a cluster of empty nodes
  status      lists the nodes, with their keys, memory and slots
  check       asks every node, and exits with 1 if anything is wrong
  add-node    adds a primary with its share of the slots, or a replica
  del-node    moves a node's slots away, and removes it
  reshard     moves the slots that you name, or a number of them
  rebalance   evens out the slots
  import      moves a live Redis Cluster in

Each has --help. Whatever changes a cluster shows its plan and asks first.
`

const seedUsage = `
SEED is the HOST:PORT of any node of the cluster.
`

const changeUsage = `  --yes                carry out the plan without asking
`

const nodeUsage = changeUsage + seedUsage + `NODE is a node's HOST:PORT, its ID, or at least four characters from the start of that.
` + loginUsage

const demoUsage = `Usage: sorrel cluster demo [--port N]

Runs three primaries with a replica each on 127.0.0.1, in a temporary directory.
Ctrl-C stops them and deletes their data.

  --port N             the first of six ports (default 7001); the bus uses those 10000 above
`

const createUsage = `Usage: sorrel cluster create HOST:PORT ...

Makes a cluster of empty nodes that were started with --cluster-enabled yes. It spreads the
primaries over the hosts, and keeps each replica off its primary's host where it can.

  --replicas N         for each primary (default: 1 from four nodes on, and otherwise 0);
                       nodes that are left over become further replicas
` + changeUsage + loginUsage

const statusUsage = `Usage: sorrel cluster status SEED

Lists each primary and its replicas, with their state, keys, memory and slots.
` + seedUsage + loginUsage

const checkClusterUsage = `Usage: sorrel cluster check SEED

Exits with 1 unless all nodes answer and agree, every slot is served, none is half moved,
and every replica is in step. It changes nothing.
` + seedUsage + loginUsage

const addNodeUsage = `Usage: sorrel cluster add-node SEED HOST:PORT

Adds the empty node at HOST:PORT as a primary, and moves an even share of the slots to it.

  --empty              give it no slots
  --replica            make it a replica of the primary that has fewest
  --replica-of NODE    make it a replica of that primary
` + nodeUsage

const deleteNodeUsage = `Usage: sorrel cluster del-node SEED NODE

Moves a node's slots and replicas to the other primaries, and removes it from the cluster.
The node goes on redirecting clients until you stop it.

` + nodeUsage

const reshardUsage = `Usage: sorrel cluster reshard SEED --to NODE --slots 0-99,512
       sorrel cluster reshard SEED --to NODE --count N [--from NODE,...]

Moves slots while they are served. Ctrl-C stops it, and leaves every slot with one owner.

  --to NODE            the primary that gets them
  --slots LIST         exactly these slots and ranges, whoever has them
  --count N            that many, taken from the primaries that have most
  --from NODE,...      only from these
` + nodeUsage

const rebalanceUsage = `Usage: sorrel cluster rebalance SEED [--weight NODE=WEIGHT ...]

Shares the slots evenly among all primaries, also those that have none, moving as few as it can.

  --weight NODE=WEIGHT
                       a primary's share, where the others have 1; 0 empties it
` + nodeUsage

const importUsage = `Usage: sorrel cluster import SEED --from HOST:PORT

Copies a live Redis Cluster, of version 7 or later, into an empty Sorrel cluster, and follows its
changes until you enter "cutover". Then it has Redis hold back all writes, copies the last
ones, and compares the number of keys in each slot.

  --from HOST:PORT     any node of the Redis Cluster
  --from-pass, --from-user, --from-tls, ...
                       the flags below, for Redis; its password may be in SORREL_SOURCE_AUTH
  --cutover            cut over as soon as the copy has caught up
  --pause DURATION     for how long Redis holds back writes from then on (default 1h)
` + changeUsage + seedUsage + loginUsage
