package sieve

import (
	"errors"
	"math"
)

// A lane tells the next how far it has come about this often in a slice. More
// reports let the next follow closer, and cost more wakings.
const reportsPerSlice = 32

// What a turn passes after the last rank of its slice.
const (
	lifted  = math.MaxUint64 - 1 // all the top shadow is ready for the next slice
	encoded = math.MaxUint64     // and the builder is free for it
)

var errStopped = errors.New("the chain has stopped")

// A turn is one or more slices, side by side, in a lane of a chain. Distances are in ranks
// from a slice's start, which are also places in the top shadow.
type turn struct {
	chain       *chain
	run         *run
	first, last int
	start       uint64     // of the first
	found       [][]uint64 // by slice: the P ranks that are not yet encoded
	before      *turn

	ready, reportAt uint64 // what before was last seen to have passed, and when to look again
	passed          uint64 // under the chain's lock: the top shadow is not touched below this
}

// next returns the turn after t, with no more slices than found has lists.
func (t *turn) next(c *chain, r *run, found [][]uint64) *turn {
	first, left := t.last+1, r.block.Last-t.last
	turnsLeft := (left + len(found) - 1) / len(found)
	last := t.last + left/turnsLeft // a lane with a short turn would wait for the others
	if first == 0 {
		last = 0 // it is not sieved
	}
	for i := range found {
		found[i] = found[i][:0]
	}
	return &turn{chain: c, run: r, first: first, last: last, start: c.plan.Size(c.plan.Rows, t.last), found: found, before: t}
}

// take sieves the slices, hands on the top shadow, and encodes.
func (t *turn) take(l *lane) error {
	c, r := t.chain, t.run
	r.reached.Store(t.start)
	if t.first > 0 { // the empty board counts as N
		if err := l.sieve(t); err != nil {
			return err
		}
	}
	if t.last < c.plan.Cols {
		c.top.growTo(t.last + 1)
	}
	if err := t.follow(lifted, encoded); err != nil {
		return err
	}
	for _, ranks := range t.found[1:] {
		c.builder.AddRanks(ranks)
	}
	if t.last == r.block.Last {
		c.finish(r)
	}
	c.mu.Lock()
	t.passed, t.before, t.run = encoded, nil, nil // or every turn and segment would be kept
	c.mu.Unlock()
	c.moved.Broadcast()
	return nil
}

// reach is told that the slices are done below done, and waits until the top shadow
// is ready below needed.
func (t *turn) reach(done, needed uint64) error {
	if needed <= t.ready && done < t.reportAt {
		return nil
	}
	const oftenEnough = 1 << 24 // to encode while the ranks are in cache
	box := t.chain.plan.Box
	t.reportAt = done + min(box.Size(box.Rows-1, t.last)/reportsPerSlice, oftenEnough)
	t.run.reached.Store(t.start + done)
	// The lift must copy the shadow's last slice before the next turn adds to it.
	return t.follow(min(done, box.Size(box.Rows-1, t.last-1)), needed)
}

// follow reports to the next turn and waits for the one before. It encodes the first slice's
// ranks so far if all earlier ones are.
func (t *turn) follow(passed, needed uint64) error {
	c := t.chain
	c.mu.Lock()
	t.passed = passed
	c.moved.Broadcast()
	for t.before.passed < needed && !c.stopped {
		c.moved.Wait()
	}
	stopped := c.stopped
	t.ready = t.before.passed
	c.mu.Unlock()
	if stopped {
		return errStopped
	}
	if t.ready == encoded {
		c.builder.AddRanks(t.found[0])
		t.found[0] = t.found[0][:0]
	}
	return nil
}
