package server

import (
	"os"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sorrel-db/sorrel/internal/pace"
)

// A loop serves many connections from one epoll set. It takes them in groups, and reads
// from all, runs all, and writes to all. Compared with a goroutine for each, that keeps the
// code of each phase in the processor's caches, overlaps the cache misses of different
// clients' keys, and lets one write to the journal serve a whole group.
//
// Yet a command may wait, for a lock or the disk, or run for long. So a loop's work lies in
// queues from which any number of runners take it, and a runner always wakes a spare before
// it takes any. If the first gets through without waiting, the spare finds nothing to do. If
// not, the spare carries on, on this core or an idle one. No client waits for another.

const (
	// A group ends at this many connections or bytes of input.
	groupConns = 16
	groupBytes = 64 << 10
	// heldBytes of output wait for the rest of their group; more is sent at once.
	heldBytes = 32 << 10
	// Every group that waits for the disk or a replica has a runner, and a new one has to grow its stack.
	maxSpares = 8
)

// loops is one loop for each core.
type loops struct {
	all     []*loop
	next    int // guarded by the server's lock
	runners sync.WaitGroup
}

type loop struct {
	server  *Server
	epoll   *os.File // through which a runner waits in Go's own poller
	raw     syscall.RawConn
	fd      int
	runners *sync.WaitGroup
	spare   chan struct{} // wakes one spare; closed at the end

	mu                    sync.Mutex // guards the rest, and each connection's place
	byFD                  []*polledConn
	toRead, toRun, toSend queue
	later                 queue // to be read after the next poll
	polling               bool  // a runner waits for events
	summoned              bool  // a runner has been woken, and has yet to look for work
	resting               bool  // a runner waits for Go's poller, and no other may work meanwhile
	slicer                pace.Slicer
	spares                int
	stopped               bool
}

type queue struct {
	conns []*polledConn
	head  int
}

func (q *queue) empty() bool               { return q.head == len(q.conns) }
func (q *queue) push(conns ...*polledConn) { q.conns = append(q.conns, conns...) }

// pop takes up to n connections, which are good until the next push.
func (q *queue) pop(n int) []*polledConn {
	taken := q.conns[q.head:min(q.head+n, len(q.conns))]
	if q.head += len(taken); q.empty() {
		q.conns, q.head = q.conns[:0], 0
	}
	return taken
}

// start makes the loops. Without any, connections get goroutines of their own.
func (ls *loops) start(s *Server) {
	for range runtime.GOMAXPROCS(0) {
		fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
		if err != nil {
			s.log.Warn("Cannot create an epoll set", "error", err)
			return
		}
		_ = unix.SetNonblock(fd, true) // cannot fail, and has os.NewFile use the poller
		l := &loop{server: s, epoll: os.NewFile(uintptr(fd), "epoll"), fd: fd, runners: &ls.runners, spare: make(chan struct{}, 1)}
		l.raw, _ = l.epoll.SyscallConn() // fails only for a nil file
		ls.all = append(ls.all, l)
	}
}

// stop ends the loops, all of whose connections are closed.
func (ls *loops) stop() {
	for _, l := range ls.all {
		l.mu.Lock()
		l.stopped = true
		close(l.spare)
		l.mu.Unlock()
		_ = l.epoll.Close()
	}
	ls.runners.Wait()
}

// summon makes sure that another runner is on its way. The caller holds mu.
func (l *loop) summon() {
	if l.summoned || l.stopped {
		return
	}
	if l.summoned = true; l.spares > 0 {
		l.spares--
		l.spare <- struct{}{}
	} else {
		l.runners.Go((&runner{loop: l}).run)
	}
}

// runner is a goroutine that does a loop's work.
type runner struct {
	*loop
	events  [128]unix.EpollEvent
	ready   int // events
	waited  bool
	harvest func(uintptr) bool
	group   []*polledConn
}

// run holds mu except while it does something.
func (r *runner) run() {
	r.harvest = func(fd uintptr) bool {
		n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, fd, uintptr(unsafe.Pointer(&r.events)), uintptr(len(r.events)), 0, 0, 0)
		if r.ready = int(n); errno != 0 {
			r.ready = 0
		}
		r.waited = r.waited || r.ready == 0
		return r.ready > 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.summoned = false; !r.stopped; {
		switch {
		case r.resting:
			if !r.standBy() {
				return
			}
		case !r.toRun.empty():
			r.runOne()
		case !r.toSend.empty():
			r.sendAll()
		case !r.toRead.empty():
			r.readGroup()
		case r.polling && r.later.empty():
			if !r.standBy() {
				return
			}
		case r.slicer.Overdue():
			r.rest()
		case r.later.empty():
			r.poll()
		default:
			r.pollBetweenSlices()
		}
	}
}

// standBy waits to be summoned, unless there are enough spares.
func (r *runner) standBy() bool {
	if r.spares == maxSpares {
		return false
	}
	r.spares++
	r.mu.Unlock()
	<-r.spare
	r.mu.Lock()
	r.summoned = false
	return true
}

// rest lets the rest of the program in when the loop never has to wait. The whole loop
// pauses: Go looks at the network and at preempted goroutines only once it has nothing else
// to run, which a spare that carried on would keep from happening.
func (r *runner) rest() {
	r.resting = true
	r.mu.Unlock()
	r.server.engine.Gate().Yield()
	r.mu.Lock()
	r.resting, r.slicer = false, r.server.engine.Gate().Slicer()
}

// leave lets go of mu for work that may take long.
func (r *runner) leave() {
	if !r.polling || !r.toRun.empty() || !r.toSend.empty() || !r.toRead.empty() || !r.later.empty() {
		r.summon()
	}
	r.mu.Unlock()
}

// poll waits for events.
func (r *runner) poll() {
	r.polling, r.ready, r.waited = true, 0, false
	r.mu.Unlock()
	_ = r.raw.Read(r.harvest) // fails only at the end
	r.mu.Lock()
	if r.polling = false; r.waited {
		r.slicer = r.server.engine.Gate().Slicer()
	}
	r.noteEvents()
}

// pollBetweenSlices lets other clients in before those that have more to do.
func (r *runner) pollBetweenSlices() {
	r.group = append(r.group[:0], r.later.pop(len(r.later.conns))...)
	r.ready = 0
	r.mu.Unlock()
	_ = r.raw.Control(func(fd uintptr) { r.harvest(fd) }) // fails only at the end
	r.mu.Lock()
	r.noteEvents()
	r.toRead.push(r.group...)
}

func (r *runner) noteEvents() {
	for _, event := range r.events[:r.ready] {
		// An event for a descriptor that has since been reused costs a needless read.
		if p := r.byFD[event.Fd]; p != nil {
			p.note(event.Events)
		}
	}
}

func (r *runner) readGroup() {
	r.group = append(r.group[:0], r.toRead.pop(groupConns)...)
	for _, p := range r.group {
		p.unread = p.unread || p.signalled
		p.signalled, p.alerted, p.endSeen = false, false, p.hungUp
	}
	r.mu.Unlock()
	n, w := 0, r.server.engine.Worker()
	for bytes := 0; n < len(r.group) && bytes < groupBytes; n++ {
		p := r.group[n]
		if bytes += p.read(); len(r.group) > 1 {
			w.Expect(p.session, p.in.unread())
		}
	}
	w.PrefetchExpected()
	w.Release()
	r.mu.Lock()
	r.toRun.push(r.group[:n]...)
	r.toRead.push(r.group[n:]...)
}

func (r *runner) runOne() {
	p := r.toRun.pop(1)[0]
	r.leave()
	if p.woken.Load() {
		p.woken.Store(false)
	}
	p.more = p.step(p.hold)
	r.mu.Lock()
	r.toSend.push(p)
}

// sendAll sends the output that is safe, and only then waits for the rest.
func (r *runner) sendAll() {
	r.group = append(r.group[:0], r.toSend.pop(len(r.toSend.conns))...)
	r.leave()
	sent := 0
	for i, p := range r.group {
		if p.session.DependsOn() == 0 {
			p.sendHeld()
			r.group[sent], r.group[i] = p, r.group[sent]
			sent++
		}
	}
	waiting := r.group[sent:]
	if sent > 0 && len(waiting) > 0 {
		r.mu.Lock()
		r.release(r.group[:sent])
		r.group = append(r.group[:0], waiting...)
		waiting = r.group
		r.leave()
	}
	for _, p := range waiting {
		p.sendHeld()
	}
	r.mu.Lock()
	r.release(r.group)
}

// release ends the turn of some connections.
func (r *runner) release(conns []*polledConn) {
	for _, p := range conns {
		switch {
		case !p.open || p.inputEnded && !p.more:
			go p.finish(p.open)
		case p.more || p.unread || p.signalled || p.alerted:
			r.later.push(p)
		default:
			p.queued = false
		}
	}
}
