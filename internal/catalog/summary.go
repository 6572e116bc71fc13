package catalog

import (
	"context"
	"iter"
	"math"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// A summary is what a reader starts from.
type summary struct {
	Identity
	Dispute string `json:"dispute,omitempty"`
	// Log is the length of the log when this was written, and Renewal makes each
	// summary differ from the last.
	Log     int    `json:"log"`
	Renewal string `json:"renewal"`
	Runs    []Run  `json:"runs"`
	// Copying means that publish has yet to finish, and that nothing may be read.
	Copying bool `json:"copying,omitempty"`
	// Folders means that the log is in a folder, as in format 2.
	Folders bool `json:"folders,omitempty"`
	// Index is nil if nothing is solved.
	Index *indexFile `json:"index"`
	// Openings names the file that lists those of this board and digest, if there is one.
	Openings string `json:"openings,omitempty"`
	Totals
	Lost int `json:"lost"` // segments that a repair has yet to compute again

	version string // of the file
}

// Totals spare a reader the whole index.
type Totals struct {
	Ranks    uint64            `json:"ranks"`     // that are solved
	SolvedTo uint64            `json:"solved_to"` // the first rank that is not
	Count    uint64            `json:"count"`
	Digest   Digest            `json:"digest"`
	Bytes    uint64            `json:"bytes"`    // of the shards in use
	Produced map[string]uint64 `json:"produced"` // segments, by the producer's name
}

// totalsOf adds up entries, which come in order.
func totalsOf(entries iter.Seq[*shard.Entry]) Totals {
	t := Totals{Produced: map[string]uint64{}}
	counted := map[*shard.Shard]bool{}
	for e := range entries {
		if e.Lo == t.SolvedTo {
			t.SolvedTo = e.Hi
		}
		t.Ranks += e.Len()
		t.Count += e.Count
		t.Digest += Digest(e.Digest)
		t.Produced[e.Producer]++
		if !counted[e.Shard] {
			counted[e.Shard] = true
			t.Bytes += uint64(e.Shard.Bytes)
		}
	}
	return t
}

// readSummary gives the file's version even if it is damaged.
func readSummary(ctx context.Context, p place.Place) (s summary, err error) {
	version, err := readRecord(ctx, p, SummaryName, &s)
	if err == nil && !s.isPossible() {
		err = shard.Fault{Place: p.String(), File: SummaryName, Problem: "it is impossible"}
	}
	if err != nil {
		return summary{version: version}, err
	}
	s.version = version
	s.Folders = s.Folders || s.Format < record.Format
	return s, nil
}

func (s summary) isPossible() bool {
	box, err := lattice.NewBox(s.Board)
	if err != nil || s.Search == "" || s.Ranks > box.Ranks().Hi || max(s.SolvedTo, s.Count) > s.Ranks {
		return false
	}
	x := s.Index
	if x == nil {
		return s.Ranks == 0
	}
	entriesFit := x.Entries >= 0 && x.Entries <= math.MaxInt64/2/entryLen && uint64(x.Entries) <= s.Ranks && (x.Entries > 0) == (s.Ranks > 0)
	return entriesFit && indexName.MatchString(x.Name) && x.RootBytes > 0 && x.RootBytes <= record.MaxBytes
}

// isWhole reports whether all of the board is solved.
func (s summary) isWhole() bool {
	box, err := lattice.NewBox(s.Board)
	return err == nil && s.SolvedTo == box.Ranks().Hi
}
