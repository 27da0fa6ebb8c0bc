package aggregate

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sorrel-db/sorrel/internal/search/expr"
	"github.com/sorrel-db/sorrel/internal/search/protocol"
)

// MaxBytes bounds what one run holds in groups, sorted rows and its result.
const MaxBytes = 1 << 30

const (
	// A run asks whether it may go on after so many rows, and so many more bytes.
	checkRows  = 512
	checkBytes = 8 << 20
)

var (
	errMemory = protocol.Errorf("Not enough memory for the aggregation, which is limited to %d bytes and by maxmemory", MaxBytes)
	// errEnough stops the stages before a limit that has its rows.
	errEnough = errors.New("enough rows")
)

// Options are the surroundings of a run.
type Options struct {
	// Interrupted returns an error once the run must end, as when its time is up.
	Interrupted func() error
	// Partial turns that error into a warning, and the result into what has been done by then.
	Partial bool
	// Warnings are those of the source.
	Warnings []string
	// Affords reports whether the server has room for so many bytes.
	Affords func(bytes int64) bool
	// MaxRows bounds the rows of a result.
	MaxRows int
	Rand    *rand.Rand
	// Profile times each stage.
	Profile bool
}

// A row is valid until the stage to which it is given returns.
type row struct {
	document int // in the source, or the number of a group
	values   []expr.Value
}

// A stage takes rows one at a time, and gives rows to the next.
type stage interface {
	// kind is the stage's name in a profile.
	kind() string
	take(r *run, in row, next emit) error
	// end follows the last row.
	end(r *run, next emit) error
}

type emit func(row) error

// streaming is part of each stage that holds no rows back.
type streaming struct{}

func (streaming) end(*run, emit) error { return nil }

type run struct {
	Options
	expr.Evaluator
	source   Source
	counting bool
	result   Result
	work     int
	held     int
	afforded int
	key      []byte // a buffer for any stage's call
}

// tick accounts for work that is worth some rows.
func (r *run) tick(rows int) error {
	if r.work += rows; r.work < checkRows {
		return nil
	}
	r.work = 0
	err := r.Interrupted()
	if err == nil || !r.Partial {
		return err
	}
	if !slices.Contains(r.result.Warnings, err.Error()) {
		r.result.Warnings = append(r.result.Warnings, err.Error())
	}
	return errEnough
}

// check is called after held has grown.
func (r *run) check() error {
	if r.held > r.afforded+checkBytes {
		if r.afforded = r.held; r.held > MaxBytes || !r.Affords(int64(r.held)) {
			return errMemory
		}
	}
	return nil
}

// Run takes all the source's documents through the pipeline.
func (p *Plan) Run(source Source, options Options) (*Result, error) {
	if p.largest > options.MaxRows {
		return nil, protocol.Errorf("LIMIT exceeds maximum of %d", options.MaxRows)
	}
	r := &run{Options: options, source: source, counting: p.counting, result: Result{Total: source.Total(), Warnings: options.Warnings}}
	entries := p.connect(r)
	in := row{values: make([]expr.Value, p.first.width)}
	var err error
	for n := source.Len(); in.document < n && err == nil; in.document++ {
		if err = r.tick(1 + len(in.values)/16); err == nil {
			err = entries[0](in)
		}
	}
	for i := 0; i < len(p.stages) && (err == nil || errors.Is(err, errEnough)); i++ {
		start := time.Now()
		if err = p.stages[i].end(r, entries[i+1]); options.Profile {
			r.result.Stages[i].ending = time.Since(start)
		}
	}
	if err != nil {
		return nil, err
	}
	r.result.settleTimes()
	return &r.result, nil
}

// connect returns, for each stage, the function that gives it a row.
func (p *Plan) connect(r *run) []emit {
	entries := make([]emit, len(p.stages)+1)
	if r.Profile {
		r.result.Stages = make([]StageProfile, len(p.stages))
	}
	for i := len(p.stages) - 1; i >= 0; i-- {
		s, next := p.stages[i], entries[i+1]
		entries[i] = func(in row) error { return s.take(r, in, next) }
		if r.Profile {
			profile, enter := &r.result.Stages[i], entries[i]
			profile.Kind = s.kind()
			entries[i] = func(in row) error {
				start := time.Now()
				err := enter(in)
				profile.taking += time.Since(start)
				profile.taken++
				return err
			}
		}
	}
	return entries
}

// A StageProfile says what one stage has done.
type StageProfile struct {
	Kind string
	Time time.Duration // without that of later stages
	Rows int           // that it has passed on

	taking, ending time.Duration
	taken          int
}

// settleTimes turns what was measured on entering each stage into that stage's own share. The
// last stage only gathers the result.
func (res *Result) settleTimes() {
	for i := 0; i+1 < len(res.Stages); i++ {
		s, next := &res.Stages[i], &res.Stages[i+1]
		s.Time, s.Rows = max(s.taking+s.ending-next.taking, 0), next.taken
	}
	res.Stages = res.Stages[:max(len(res.Stages)-1, 0)]
}
