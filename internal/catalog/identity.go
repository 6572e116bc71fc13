package catalog

import (
	"slices"
	"time"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// An Identity says which search a database or a worker's directory belongs to.
type Identity struct {
	shard.Label
	// Adopted are earlier names of the search, whose coordinator's directory was lost.
	Adopted    []string `json:"adopted,omitempty"`
	PlannedFor int      `json:"planned_for,omitempty"` // threads, for the latest plan
	// CutFrom is the larger board that the runs solved, if this is a published part of it.
	CutFrom lattice.Board `json:"cut_from,omitzero"`
}

// names returns all that the search has had.
func (i Identity) names() []string { return append([]string{i.Search}, i.Adopted...) }

// owns reports whether a shard holds results of this search. One of format 2 may not
// give its board.
func (i Identity) owns(label shard.Label) bool {
	return slices.Contains(i.names(), label.Search) && (label.IsNone() || label.SharesRanks(i.Board))
}

// SameSearch reports whether two identities have a name and their ranks in common.
func (i Identity) SameSearch(other Identity) bool {
	inCommon := func(name string) bool { return slices.Contains(other.names(), name) }
	return slices.ContainsFunc(i.names(), inCommon) && i.SharesRanks(other.Board)
}

// With returns i with what an older or a foreign record adds: names, width, stamp and origin.
func (i Identity) With(other Identity) Identity {
	if i.Search == "" {
		return other
	}
	for _, name := range other.names() {
		if name != "" && !slices.Contains(i.names(), name) {
			i.Adopted = append(slices.Clip(i.Adopted), name)
		}
	}
	i.Board = lattice.Wider(i.Board, other.Board)
	i.Stamp = max(i.Stamp, other.Stamp)
	i.CutFrom = lattice.Wider(i.CutFrom, other.CutFrom)
	if !i.CutFrom.IsNone() && i.Holds(i.CutFrom) {
		i.CutFrom = lattice.Board{}
	}
	return i
}

// RefuseAnother returns an error unless the database at an address is this search's.
func (i Identity) RefuseAnother(address string, stored Identity) error {
	if i.SameSearch(stored) {
		return nil
	}
	const advice = "two searches never mix: name a new or empty place"
	return failure.Input("%s holds another search (%.32s, of %v), and %s", address, stored.Search, stored.Board, advice)
}

// A Run is one process that computed for a database.
type Run struct {
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	// CPUSeconds counts its workers too. That of a run that was killed falls short.
	CPUSeconds float64 `json:"cpu_seconds"`
}

// maxRuns keeps the list within a record.
const maxRuns = 4096

// withRuns returns a new list, in order, that has more runs or knows more of them.
func withRuns(runs []Run, more ...Run) []Run {
	runs = slices.Clone(runs)
	for _, run := range more {
		i, known := slices.BinarySearchFunc(runs, run, func(a, b Run) int { return a.Started.Compare(b.Started) })
		if known {
			runs[i].CPUSeconds = max(runs[i].CPUSeconds, run.CPUSeconds)
		} else {
			runs = slices.Insert(runs, i, run)
		}
	}
	return runs[max(0, len(runs)-maxRuns):]
}
