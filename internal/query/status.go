package query

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// The states of a search.
const (
	Running = "running"
	Stopped = "stopped"
	Done    = "done"
	// Unknown is the state of one whose writer, on another machine, has not been heard of lately.
	Unknown = "unknown"
)

// Status is how far a search has come.
type Status struct {
	State string `json:"state"`
	lattice.Board
	Positions     uint64 `json:"positions"`
	PositionsDone uint64 `json:"positions_done"`
	// Uncollected counts the done positions whose results are only on workers.
	Uncollected uint64  `json:"positions_uncollected"`
	Blocks      uint64  `json:"blocks"`
	BlocksDone  uint64  `json:"blocks_done"`
	Layers      int     `json:"layers"`
	LayersDone  int     `json:"layers_done"`
	Rate        float64 `json:"positions_per_second,omitempty"`
	SecondsLeft float64 `json:"seconds_left,omitempty"`
	// Waiting says why a running search is not advancing.
	Waiting string `json:"waiting,omitempty"`

	// These are given once it is done.
	PPositions uint64 `json:"p_positions,omitempty"`
	Digest     string `json:"digest,omitempty"`
	DiskBytes  uint64 `json:"disk_bytes,omitempty"`

	Workers    []WorkerStatus `json:"workers"`
	OpenLayers []LayerStatus  `json:"open_layers,omitempty"`
	// Runs say how the database was made.
	Runs []catalog.Run `json:"runs,omitempty"`
	// CutFrom is the larger board that they solved, if this is a published part of it.
	CutFrom lattice.Board `json:"cut_from,omitzero"`
	Health
}

// Health is what a reader should be warned of.
type Health struct {
	// Damaged has a line for each unsound file. Nothing is answered from those parts.
	Damaged []string `json:"damaged,omitempty"`
	// Disputed says how two workers disagreed. Any answer may then be wrong.
	Disputed string `json:"disputed,omitempty"`
}

// WorkerStatus describes a worker.
type WorkerStatus struct {
	Name string `json:"name"`
	// BlocksComputed counts its segments among the search's results.
	BlocksComputed uint64 `json:"blocks_computed"`
	State          string `json:"state,omitempty"`
	Address        string `json:"address,omitempty"`
	Threads        int    `json:"threads,omitempty"`
	Leases         int    `json:"leases,omitempty"`
	FetchedBytes   uint64 `json:"fetched_bytes,omitempty"`
}

// LayerStatus counts the blocks of a layer that are being computed, or could be.
type LayerStatus struct {
	Layer  int `json:"layer"`
	Leased int `json:"leased"`
	Ready  int `json:"ready"`
}

// Progress is what a Source knows of its search.
type Progress struct {
	State                       string
	Plan                        *lattice.Plan
	RanksDone, RanksUncollected uint64
	Blocks, BlocksDone          uint64
	LayersDone                  int
	DiskBytes                   uint64
	Produced                    map[string]uint64 // segments, by the producer's name
	Runs                        []catalog.Run
	Totals                      *Totals // if it is done, and they are known without a sum

	// Of a search that runs.
	Rate       float64
	Waiting    string
	Workers    []WorkerStatus // without BlocksComputed
	OpenLayers []LayerStatus
}

// AtRest returns the Progress of a search that is not running, from its solved ranks.
func AtRest(box *lattice.Box, blockSize uint64, solved *lattice.RangeSet) Progress {
	plan := lattice.NewPlan(box, max(blockSize, 1))
	p := Progress{State: Done, Plan: plan, Blocks: plan.Blocks(), LayersDone: plan.Layers()}
	p.RanksDone, p.BlocksDone = solved.Count(box.Ranks()), p.Blocks
	if !solved.Covers(box.Ranks()) {
		p.State, p.BlocksDone = Stopped, plan.BlocksCovered(solved)
		_, ready := lattice.NewFrontier(plan, solved)
		for _, block := range ready {
			p.LayersDone = min(p.LayersDone, plan.Layer(block)-1)
		}
	}
	return p
}

// Health implements Database.
func (e *Engine) Health() Health { return e.source.Health() }

// Status implements Database. It is the one place that builds one.
func (e *Engine) Status(ctx context.Context) (Status, error) {
	p, err := e.source.Progress(ctx)
	if err != nil {
		return Status{}, err
	}
	done := max(p.RanksDone, 1) - 1 // rank 0 is the empty board
	s := Status{
		State: p.State, Board: p.Plan.Board, Positions: p.Plan.Positions(), PositionsDone: done, Uncollected: min(p.RanksUncollected, done),
		Blocks: p.Blocks, BlocksDone: p.BlocksDone, Layers: p.Plan.Layers(), LayersDone: p.LayersDone,
		Rate: p.Rate, Waiting: p.Waiting, Workers: workerRows(p), OpenLayers: p.OpenLayers, Runs: p.Runs, Health: e.Health(),
	}
	if e.db != nil {
		s.CutFrom = e.db.Identity().CutFrom
	}
	if s.Rate > 0 {
		s.SecondsLeft = float64(s.Positions-s.PositionsDone) / s.Rate
	}
	if s.State != Done || s.Disputed != "" { // a digest would be an answer
		return s, nil
	}
	s.DiskBytes = p.DiskBytes
	if p.Totals != nil {
		e.totals.Store(p.Totals)
	} else if e.totals.Load() == nil {
		totals, err := e.Totals(ctx, s.Board, nil)
		if errors.Is(err, failure.ErrNotSolved) {
			return s, nil // the results are on workers
		} else if err != nil {
			return s, err
		}
		e.totals.Store(&totals)
	}
	s.PPositions, s.Digest = e.totals.Load().PPositions, e.totals.Load().Digest.String()
	return s, nil
}

// workerRows lists, in order of name, those who are known or have computed something.
func workerRows(p Progress) []WorkerStatus {
	byName := map[string]WorkerStatus{}
	for _, w := range p.Workers {
		if byName[w.Name].Threads == 0 { // one that is connected outranks one that it replaced
			byName[w.Name] = w
		}
	}
	for name, blocks := range p.Produced {
		w := byName[name]
		w.Name, w.BlocksComputed = name, blocks
		byName[name] = w
	}
	rows := slices.AppendSeq([]WorkerStatus{}, maps.Values(byName))
	slices.SortFunc(rows, func(a, b WorkerStatus) int { return strings.Compare(a.Name, b.Name) })
	return rows
}
