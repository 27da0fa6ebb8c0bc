package display

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// logPause is the least time between two lines of progress where they cannot replace each other.
const logPause = 5 * time.Second

// Dialog is a tool's conversation with its user. Its methods may be called concurrently.
type Dialog struct {
	Out Output
	In  io.Reader
	// Yes confirms every plan.
	Yes bool

	reading sync.Once
	lines   chan string

	mu       sync.Mutex
	showing  bool // the cursor's line holds progress
	loggedAt time.Time
}

// Say writes a line.
func (d *Dialog) Say(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.showing {
		d.Out.Steer(EraseLine)
	}
	d.showing = false
	d.Out.Printf(format+"\n", args...)
}

// Progress shows a short line that the next one replaces.
func (d *Dialog) Progress(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.showing = d.Out.Terminal; d.showing {
		d.Out.Steer(EraseLine)
		d.Out.Printf(format, args...)
	} else if time.Since(d.loggedAt) >= logPause {
		d.loggedAt = time.Now()
		d.Out.Printf(format+"\n", args...)
	}
}

// Prompt is Progress for a line of constant width after which the user types. What has been typed stays.
func (d *Dialog) Prompt(format string, args ...any) {
	d.mu.Lock()
	showing := d.showing
	if showing {
		d.Out.Steer("\x1b7\r") // saves the cursor's place
		d.Out.Printf(format, args...)
		d.Out.Steer("\x1b8")
	}
	if d.mu.Unlock(); !showing {
		d.Progress(format, args...)
	}
}

// Bar shows how much of a job is done.
func (d *Dialog) Bar(done, total int, unit string) {
	const width = 30
	bar := ""
	if filled := width * done / max(total, 1); d.Out.Terminal {
		bar = fmt.Sprintf("[%-*s] ", width, strings.Repeat("#", filled))
	}
	d.Progress("%s%d of %d %s", bar, done, total, unit)
}

// Lines returns the lines that the user enters. It is closed at the end of the input.
func (d *Dialog) Lines() <-chan string {
	d.reading.Do(func() {
		d.lines = make(chan string)
		go func() {
			defer close(d.lines)
			for in := bufio.NewScanner(d.In); in.Scan(); {
				d.lines <- strings.TrimSpace(in.Text())
			}
		}()
	})
	return d.lines
}

// errDeclined is the error for a plan that the user has not accepted.
var errDeclined = errors.New("nothing was changed; answer yes, or give --yes, to go ahead")

// Confirm asks whether to carry out the plan that has been shown.
func (d *Dialog) Confirm(ctx context.Context) error {
	if d.Yes {
		return nil
	}
	d.Out.Printf("Go ahead? (yes/no) ")
	answer := ""
	select {
	case answer = <-d.Lines():
	case <-ctx.Done():
	}
	if d.Say(""); strings.EqualFold(answer, "yes") || strings.EqualFold(answer, "y") {
		return nil
	}
	return errDeclined
}
