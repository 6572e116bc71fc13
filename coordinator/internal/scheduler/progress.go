package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Progress is a snapshot of a search.
type Progress struct {
	RanksDone        uint64 // with what running leases have reported
	RanksUncollected uint64
	BlocksDone       uint64
	LayersDone       int
	// BlocksComputed and RanksComputed count this run's work, duplicates included.
	BlocksComputed, RanksComputed uint64
	Layers                        []LayerProgress   // those with tasks, lowest first
	Produced                      map[string]uint64 // the segments on record, by the producer's name
	Workers                       []WorkerProgress
}

// LayerProgress counts the tasks of one layer.
type LayerProgress struct{ Layer, Leased, Ready int }

// WorkerProgress describes a worker that is connected, or whose segments still count.
type WorkerProgress struct {
	Identity
	State  string
	Leases int
}

// Progress returns a snapshot. It takes time in proportion to the frontier.
func (s *Scheduler) Progress() Progress {
	all := s.Plan.Ranks()
	p := Progress{
		RanksDone: s.covered.Count(all), BlocksDone: s.blocksDone, LayersDone: s.Plan.Layers(),
		BlocksComputed: s.computed.blocks, RanksComputed: s.computed.positions, Produced: maps.Clone(s.produced),
	}
	p.RanksUncollected = p.RanksDone - s.collected.Count(all)

	layers := map[int]LayerProgress{}
	for lo, t := range s.tasks {
		layer := layers[t.layer]
		if l := s.leased[lo]; l != nil {
			layer.Leased++
			p.RanksDone, p.RanksComputed = min(p.RanksDone+l.positions, all.Hi-1), p.RanksComputed+l.positions
		} else if !t.parked {
			layer.Ready++
		}
		layer.Layer, p.LayersDone = t.layer, min(p.LayersDone, t.layer-1)
		layers[t.layer] = layer
	}
	for _, layer := range slices.Sorted(maps.Keys(layers)) {
		p.Layers = append(p.Layers, layers[layer])
	}

	for _, w := range s.roster {
		p.Workers = append(p.Workers, WorkerProgress{w.Identity, w.describe(), len(w.leases)})
	}
	return p
}

// Waiting says why no lease is being granted, where the workers or the operator are the cause.
func (s *Scheduler) Waiting() string {
	var absent []string
	var until time.Duration
	for _, w := range s.roster {
		if w.awaited() && w.state == away {
			absent, until = append(absent, strconv.Quote(w.Name)), max(until, w.lostAt)
		}
	}
	switch {
	case s.Done():
		return ""
	case s.stopping:
		return "stopping, once the workers have drained"
	case !slices.ContainsFunc(s.roster, func(w *worker) bool { return w.state != away }):
		return "waiting for workers"
	case len(absent) > 0:
		left := (until - s.now).Round(time.Second)
		return fmt.Sprintf("waiting up to %v for %s to come back with uncollected results", left, strings.Join(absent, ", "))
	case s.now < s.pausedUntil && !s.Solved():
		return fmt.Sprintf("waiting %v for the other workers of the earlier search", (s.pausedUntil - s.now).Round(time.Second))
	default:
		return ""
	}
}

func (w *worker) describe() string {
	switch {
	case w.state == away:
		return "away"
	case w.state >= draining:
		return "draining"
	case len(w.leases) > 0:
		return "working"
	default:
		return "idle"
	}
}
