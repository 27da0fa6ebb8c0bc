package migration

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/cluster/layout"
	"github.com/sorrel-db/sorrel/internal/engine"
)

// The states of a task. One that imports is tried again after it has failed, for as long as it can succeed.
const (
	Waiting   = "none"
	Copying   = "in_progress"
	Handoff   = "handoff"
	Completed = "completed"
	Failed    = "failed"
	Canceled  = "canceled"
)

var errCanceled = errors.New("Cancelled due to user request") //nolint:staticcheck // Clients see it.

// Status describes a task: the wish to move some slots, on which one move after another may be spent.
type Status struct {
	ID                      string
	Slots                   layout.Ranges
	Source, Target          layout.NodeID
	Imports                 bool // this node is the target
	State, LastError        string
	Retries                 int
	Created, Started, Ended time.Time
	// Pause is for how long the source held up the slots' commands.
	Pause time.Duration
}

type task struct {
	Status
	active     bool
	cancel     context.CancelCauseFunc
	over       chan struct{}
	feed       *engine.SlotFeed
	inputBytes int64
}

// enlist adds an active task, whose end has to be reported. It replaces an ended one of the same name.
// The mutex is held.
func (m *Mover) enlist(status Status) (*task, context.Context, error) {
	if m.ctx.Err() != nil {
		return nil, nil, errors.New("the server is shutting down")
	}
	m.tasks = slices.DeleteFunc(m.tasks, func(t *task) bool { return t.ID == status.ID && !t.active })
	status.State, status.Created = Waiting, m.Engine.Clock()
	ctx, cancel := context.WithCancelCause(m.ctx)
	t := &task{Status: status, active: true, cancel: cancel, over: make(chan struct{})}
	m.tasks = append(m.tasks, t)
	m.running.Add(1)
	return t, ctx, nil
}

// end retires a task, and forgets the oldest of those that have ended.
func (m *Mover) end(t *task, err error) {
	if err == nil {
		m.log.Info("Slots have moved", "slots", t.Slots.String(), "from", t.Source, "to", t.Target)
	} else {
		m.log.Info("A slot migration has ended without effect", "slots", t.Slots.String(), "reason", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if t.State, t.LastError = Completed, ""; err != nil {
		t.State, t.LastError = Failed, err.Error()
	}
	if errors.Is(err, errCanceled) {
		t.State = Canceled
	}
	t.active, t.Ended = false, m.Engine.Clock()
	t.cancel(nil)
	for i, ended := len(m.tasks)-1, 0; i >= 0; i-- {
		if m.tasks[i].active {
			continue
		}
		if ended++; ended > m.settings().ArchivedTasks {
			m.tasks = slices.Delete(m.tasks, i, i+1)
		}
	}
	close(t.over)
	m.running.Done()
}

// Tasks returns the active and the remembered tasks, newest first.
func (m *Mover) Tasks() (all []Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range slices.Backward(m.tasks) {
		all = append(all, t.Status)
	}
	return all
}

// Cancel stops the active tasks that are chosen, and returns for each a channel that is closed at its end.
// A task whose commit is on its way may still complete, and the target of one that is stopped at its
// source tries again.
func (m *Mover) Cancel(chosen func(id string) bool) (ends []<-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.tasks {
		if t.active && chosen(t.ID) {
			t.cancel(errCanceled)
			ends = append(ends, t.over)
		}
	}
	return ends
}
