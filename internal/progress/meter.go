package progress

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

// A Meter shows how far a task other than a search has come, in plain lines. It is
// safe for concurrent use.
type Meter struct {
	done, total atomic.Int64
	// Stop ends the lines.
	Stop func()
}

// NewMeter starts showing a task of so many units of work on w.
func NewMeter(w io.Writer, task string, total uint64) *Meter {
	m, began := &Meter{}, time.Now()
	m.total.Store(int64(total))
	m.Stop = Every(func() {
		share := min(float64(m.done.Load())/float64(max(m.total.Load(), 1)), 0.999)
		line := fmt.Sprintf("%s: %.1f%%", task, 100*share)
		if share > 0 {
			line += fmt.Sprintf(", %s left", Duration(time.Since(began).Seconds()*(1-share)/share))
		}
		fmt.Fprintln(w, line)
	})
	return m
}

// Add counts units of work as done.
func (m *Meter) Add(units uint64) { m.done.Add(int64(units)) }
