package pace

import (
	"context"
	"time"
)

// Pause waits for a time or a channel, which may be nil, and reports whether the context lives.
func Pause(ctx context.Context, d time.Duration, early <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-early:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Sleep waits for a time. If the context ends first, or has ended, it returns the cause.
func Sleep(ctx context.Context, d time.Duration) error {
	Pause(ctx, d, nil)
	return context.Cause(ctx)
}
