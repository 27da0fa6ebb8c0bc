package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/sorrel-db/sorrel/bench/internal/load"
	"github.com/sorrel-db/sorrel/bench/internal/process"
	"github.com/sorrel-db/sorrel/bench/internal/wire"
	"github.com/sorrel-db/sorrel/bench/internal/workload"
)

const cachedValueBytes = 100

func evictionTrials(o options) (all []trial) {
	for _, policy := range []string{"lru", "lfu"} {
		all = append(all, shiftingSizes(policy, o.scaled(1<<30)), zipfMisses(policy, o.scaled(64<<20)), evictingWrites(policy, o.scaled(256<<20)))
	}
	return all
}

func limitFlags(policy string, limit int) []string {
	return []string{"--maxmemory", strconv.Itoa(limit), "--maxmemory-policy", "allkeys-" + policy}
}

// infoNumber returns a field of INFO.
func infoNumber(server *process.Server, field string) (int, error) {
	text, err := server.Do("INFO")
	if err != nil {
		return 0, err
	}
	_, text, _ = strings.Cut(text, "\n"+field+":")
	text, _, _ = strings.Cut(text, "\r")
	return strconv.Atoi(text)
}

// shiftingSizes writes as much as the limit in each of several ranges of sizes, as fast as
// the server takes it, and watches its resident size.
func shiftingSizes(policy string, limit int) trial {
	return trial{id: "eviction/shifting-sizes-" + policy, untimed: true, flags: limitFlags(policy, limit),
		metrics: []metric{{name: "peak resident, % of limit"}, {name: "seconds", noRatio: true}},
		measure: func(ctx context.Context, _ *bench, server *process.Server) ([]float64, error) {
			empty, err := settledRSS(ctx, server, settleTime/4)
			start, peak := time.Now(), 0.0
			done, wait := inBackground(func() error { return writeShiftingSizes(server, limit) })
			for err == nil && !done() {
				var size float64
				size, err = settledRSS(ctx, server, 50*time.Millisecond)
				peak = max(peak, size)
			}
			err = errors.Join(err, wait())
			return []float64{100 * (peak - empty) / float64(limit), time.Since(start).Seconds()}, err
		}}
}

func writeShiftingSizes(server *process.Server, limit int) error {
	text := new(workload.Step).Value(64 << 10)
	for phase, sizes := range [][2]int{{50, 400}, {2000, 16000}, {400, 1500}, {50, 64 << 10}, {100, 3000}} {
		low, high, prefix := sizes[0], sizes[1], fmt.Sprint("p", phase, ":")
		err := server.Load(workload.Dataset{Steps: limit / ((low + high) / 2), Fill: func(s *workload.Step) {
			s.Do("SET", workload.Name(prefix, s.Index), text[:low+s.Pick(high-low)])
		}})
		if err != nil {
			return err
		}
	}
	return nil
}

// cacheUser reads keys with a Zipf distribution, and stores those that it misses.
type cacheUser struct {
	client wire.Client
	in     *bufio.Reader
	rng    *rand.Rand
	keys   float64
	value  string
	buf    []byte
}

func (u *cacheUser) nextKey() string {
	const exponent = 0.99
	rank := math.Pow((math.Pow(u.keys, 1-exponent)-1)*u.rng.Float64()+1, 1/(1-exponent))
	return workload.Name(workload.KeyPrefix, int(rank))
}

// read makes at least n requests, and returns how many missed.
func (u *cacheUser) read(n int) (misses int, err error) {
	var batch [250]string
	for ; n > 0; n -= len(batch) {
		for i := range batch {
			batch[i] = u.nextKey()
			u.buf = wire.Append(u.buf, "GET", batch[i])
		}
		if err := u.client.SetDeadline(time.Now().Add(wire.Patience)); err != nil {
			return 0, err
		}
		if _, err := u.client.Write(u.buf); err != nil {
			return 0, err
		}
		u.buf = u.buf[:0]
		for _, key := range batch {
			hit, err := u.nextHit()
			if err != nil {
				return 0, err
			}
			if !hit {
				misses++
				u.buf = wire.Append(u.buf, "SET", key, u.value)
			}
		}
	}
	return misses, nil
}

// nextHit reads the reply to the next GET, passing over those to SETs.
func (u *cacheUser) nextHit() (bool, error) {
	for {
		line, err := u.in.ReadSlice('\n')
		switch {
		case err != nil:
			return false, err
		case line[0] == '-':
			return false, wire.ReplyError(line[1:])
		case line[0] == '$' && line[1] == '-':
			return false, nil
		case line[0] == '$':
			_, err = u.in.Discard(len(u.value) + 2)
			return true, err
		}
	}
}

// zipfMisses gives each server the limit at which its resident size has grown by the same
// amount. There are ten times as many keys as would fit at 160 bytes each.
func zipfMisses(policy string, resident int) trial {
	keys := 10 * resident / 160
	return trial{id: "eviction/zipf-" + policy, untimed: true, flags: limitFlags(policy, 0),
		metrics: []metric{{name: "% missed"}, {name: "MB resident", noRatio: true}},
		measure: func(ctx context.Context, _ *bench, server *process.Server) ([]float64, error) {
			client, err := wire.Dial(server.Port)
			if err != nil {
				return nil, err
			}
			defer client.Close()
			u := &cacheUser{client: client, in: bufio.NewReaderSize(client, 64<<10), rng: rand.New(rand.NewPCG(1, 2)),
				keys: float64(keys), value: new(workload.Step).Value(cachedValueBytes)}
			misses := 0
			before, after, err := growth(ctx, server, 0, func() (err error) {
				if err = u.warm(server, float64(resident)); err == nil {
					misses, err = u.read(keys)
				}
				return err
			})
			return []float64{100 * float64(misses) / float64(keys), (after - before) / megabyte}, err
		}}
}

// warm finds the limit at which the server grows by some bytes, and reads until its misses
// have settled. It first stops short, as running at a limit takes some memory of its own.
func (u *cacheUser) warm(server *process.Server, bytes float64) error {
	empty, err := server.RSS()
	for size := empty; err == nil && size-empty < 0.8*bytes; {
		if _, err = u.read(int(u.keys) / 400); err == nil {
			size, err = server.RSS()
		}
	}
	if err == nil {
		err = u.readWithRoom(server, 0, int(u.keys)/2)
	}
	if err != nil {
		return err
	}
	size, err := server.RSS()
	if err != nil {
		return err
	}
	return u.readWithRoom(server, int(empty+bytes-size), 2*int(u.keys))
}

// readWithRoom sets the limit some bytes above what is used, and makes n requests.
func (u *cacheUser) readWithRoom(server *process.Server, room, n int) error {
	used, err := infoNumber(server, "used_memory")
	if err == nil {
		_, err = server.Do("CONFIG", "SET", "maxmemory", strconv.Itoa(used+room))
	}
	if err == nil {
		_, err = u.read(n)
	}
	return err
}

// evictingWrites times pipelined writes of new keys to a server that is full.
func evictingWrites(policy string, limit int) trial {
	return trial{id: "eviction/writes-" + policy, flags: limitFlags(policy, limit), metrics: []metric{{name: "ns per write"}, {name: "CPU ns per write"}},
		measure: func(_ context.Context, _ *bench, server *process.Server) ([]float64, error) {
			writers, err := dialWriters(server, workload.EncodeSteps(func(s *workload.Step) {
				s.Do("SET", "key:"+s.Serial(), s.Value(cachedValueBytes))
			}, 100_000))
			if err != nil {
				return nil, err
			}
			defer writers.Close()
			for evicted := 0; evicted == 0; {
				if _, err = writers.Run(writeDepth, load.For(time.Second/2)); err == nil {
					evicted, err = infoNumber(server, "evicted_keys")
				}
				if err != nil {
					return nil, err
				}
			}
			return timeWrites(server, writers)
		}}
}

func timeWrites(server *process.Server, writers *load.Driver) ([]float64, error) {
	before, err := server.CPU()
	if err != nil {
		return nil, err
	}
	replies := writers.Replies
	rate, err := writers.Run(writeDepth, load.For(3*time.Second))
	if err != nil {
		return nil, err
	}
	after, err := server.CPU()
	return []float64{1e9 / rate, float64(after-before) / float64(writers.Replies-replies)}, err
}
