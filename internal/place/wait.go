package place

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// A few quick attempts bridge a hiccup. How long to outwait more is the caller's choice.
const (
	attempts     = 4
	firstPause   = 40 * time.Millisecond
	longestPause = 15 * time.Second
	hiccup       = 10 * time.Second
	outwaitFor   = 10 * time.Minute
)

// A busyError is a host's request to come back later.
type busyError struct {
	error
	until time.Time
}

func (*busyError) Unwrap() error { return failure.ErrTryAgain }

type patience struct {
	ended   <-chan struct{}
	waiting func(cause error, pause time.Duration)
}

// Outwaiting lets calls wait ten minutes for a busy host, and tells waiting of long pauses.
// The end of ctx ends those even in a call that saves work, whose own context never ends.
func Outwaiting(ctx context.Context, waiting func(cause error, pause time.Duration)) context.Context {
	return context.WithValue(ctx, (*patience)(nil), patience{ctx.Done(), waiting})
}

func newPauses(first time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: first, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: longestPause}
}

// repeat makes attempts. Once one has met a busy host, those of all other calls wait too.
func (r *retrying) repeat(ctx context.Context, attempt func() error) error {
	caller, outwaits := ctx.Value((*patience)(nil)).(patience)
	began, pauses, limit := time.Now(), newPauses(firstPause), hiccup
	if outwaits {
		limit = outwaitFor
	}
	for failures := 0; ctx.Err() == nil; {
		if busy := r.busy.Load(); busy != nil && time.Now().Before(busy.until) {
			if busy.until.Sub(began) > limit {
				return fmt.Errorf("%w; try again in %v", busy, time.Until(busy.until).Round(time.Second))
			}
			select {
			case <-time.After(time.Until(busy.until)):
			case <-ctx.Done():
				return ctx.Err()
			case <-caller.ended:
				return cmp.Or(ctx.Err(), failure.Mark(failure.ErrInterrupted, busy))
			}
		}
		tried := time.Now()
		err := attempt()
		if err != nil && ctx.Err() != nil {
			break
		} else if !errors.Is(err, failure.ErrTryAgain) {
			return err
		}
		pause := pauses.NextBackOff()
		busy, isBusy := errors.AsType[*busyError](err)
		if isBusy {
			pause = max(pause, time.Until(busy.until).Round(time.Millisecond))
			earlier := r.busy.Swap(&busyError{err, time.Now().Add(pause)})
			isNews := earlier == nil || !earlier.until.After(time.Now())
			if outwaits && isNews && pause >= time.Second && time.Since(began)+pause < limit {
				caller.waiting(fmt.Errorf("%v: %w", r, err), pause)
			}
		}
		if isBusy && outwaits {
			continue
		}
		failures++
		if failures == attempts || time.Since(tried) > hiccup {
			return err
		} else if !isBusy {
			time.Sleep(min(pause, time.Second))
		}
	}
	return ctx.Err()
}

// Patiently repeats what fails with failure.ErrTryAgain, until limit has passed or ctx
// ends, and tells waiting of each failure. It tries at least once, and returns the last failure.
func Patiently(ctx context.Context, limit time.Duration, waiting func(error), try func() error) (last error) {
	notify := func(err error, _ time.Duration) { waiting(err) }
	_, _ = backoff.Retry(ctx, func() (none struct{}, _ error) {
		last = try()
		if errors.Is(last, failure.ErrTryAgain) {
			return none, last
		}
		return none, nil
	}, backoff.WithBackOff(newPauses(time.Second/2)), backoff.WithMaxElapsedTime(limit), backoff.WithNotify(notify))
	return last
}
