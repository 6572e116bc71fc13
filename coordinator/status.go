package coordinator

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/chomp-cluster/chomp/coordinator/internal/scheduler"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// source is the coordinator as a query.Source.
type source struct {
	segment.Finder
	c *Coordinator
}

func (s source) Segments(_ context.Context, r lattice.Range) iter.Seq2[segment.Info, error] {
	withEnd := func(info segment.Info) (segment.Info, uint64) { return info, info.Hi }
	return query.Listed(lattice.InPages(r, &s.c.mu, s.c.scheduler.Available, withEnd))
}

func (s source) SolvedTo() uint64 {
	s.c.mu.Lock()
	defer s.c.mu.Unlock()
	return query.FirstGap(s.c.scheduler.Gaps(lattice.AllRanks))
}

func (s source) Health() query.Health {
	health := query.Health{Disputed: s.c.results.Dispute()}
	if isClosed(s.c.failed) && errors.Is(s.c.Err(), failure.ErrDamaged) {
		health.Damaged = []string{s.c.Err().Error()}
	}
	return health
}

func (s source) Dispute() string { return s.c.results.Dispute() }

func (source) Close() error { return nil }

func (s source) Progress(ctx context.Context) (query.Progress, error) {
	c := s.c
	c.mu.Lock()
	defer c.mu.Unlock()
	if rpc.IsWatching(ctx) {
		c.watched = time.Now()
	}
	now := c.scheduler.Progress()
	p := query.Progress{
		State: query.Running, Plan: c.config.Choice.Plan, RanksDone: now.RanksDone, RanksUncollected: now.RanksUncollected,
		Blocks: c.config.Choice.Blocks, BlocksDone: now.BlocksDone, LayersDone: now.LayersDone, DiskBytes: c.diskBytes,
		Produced: now.Produced, Waiting: c.scheduler.Waiting(), Runs: c.results.Runs(),
		OpenLayers: rpc.Map(now.Layers, func(l scheduler.LayerProgress) query.LayerStatus { return query.LayerStatus(l) }),
	}
	trouble := c.storeTrouble
	for _, session := range c.sessions {
		trouble = cmp.Or(trouble, session.storeTrouble)
	}
	if trouble != "" {
		p.Waiting = "waiting for the store: " + trouble
	}
	switch {
	case c.err != nil || isClosed(c.stopped) && !c.scheduler.Done():
		p.State, p.Waiting = query.Stopped, ""
	case c.scheduler.Done() && c.audited:
		p.State, p.Waiting = query.Done, ""
	case p.Waiting == "":
		p.Rate = c.rate.perSecond(c.now, now.RanksComputed)
	}
	for _, w := range now.Workers {
		row := query.WorkerStatus{Name: w.Name, State: w.State}
		if session := c.sessions[w.Dir]; session != nil {
			row.Address, row.Threads, row.Leases, row.FetchedBytes = w.Address, w.Threads, w.Leases, session.fetchedBytes
		}
		p.Workers = append(p.Workers, row)
	}
	return p, nil
}

// BlocksComputed returns how many blocks the workers have finished in this run.
func (c *Coordinator) BlocksComputed() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.scheduler.Progress().BlocksComputed
}

// Status returns how far the search has come.
func (c *Coordinator) Status() query.Status {
	status, _ := c.engine.Status(context.Background()) // at worst, the totals are left out
	return status
}

// A rateMeter measures work over the last minute or so.
type rateMeter struct{ samples []rateSample }

type rateSample struct {
	at    time.Duration
	total uint64
}

func (m *rateMeter) sample(now time.Duration, total func() uint64) {
	const every, kept = time.Second, 60
	last := len(m.samples) - 1
	switch {
	case last == 0 && total() == 0:
		m.samples[0].at = now // the wait for the first worker is not work
	case last < 0:
		m.samples = append(m.samples, rateSample{})
	case now-m.samples[last].at >= every:
		m.samples = append(m.samples[max(0, last+1-kept):], rateSample{now, total()})
	}
}

func (m *rateMeter) perSecond(now time.Duration, total uint64) float64 {
	if len(m.samples) == 0 || now <= m.samples[0].at || total <= m.samples[0].total {
		return 0
	}
	return float64(total-m.samples[0].total) / (now - m.samples[0].at).Seconds()
}
