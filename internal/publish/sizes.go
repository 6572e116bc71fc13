package publish

import (
	"context"
	"os"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// commitBytes bounds what bbolt adds to a shard, beyond the segment, in one commit.
var commitBytes = uint64(12 * os.Getpagesize())

func (p Publication) checkMaxFileBytes() error {
	if least := 2 * commitBytes; p.MaxFileBytes > 0 && p.MaxFileBytes < least {
		return failure.Input("--max-file-size must be at least %s, to hold a shard", humanize.IBytes(least))
	}
	return nil
}

func (p Publication) shardBytes(plan *lattice.Plan) int64 {
	if p.MaxFileBytes == 0 {
		return int64(catalog.ShardBytesFor(cost.DataBytes(plan.Box, plan.Positions())))
	}
	return int64(min(p.MaxFileBytes-commitBytes, shard.MostBytes))
}

// putInParts halves a segment until its parts fit a shard.
func putInParts(ctx context.Context, to *catalog.Writer, s *segment.Segment) error {
	if int64(s.Bytes) <= to.ShardBytes {
		return to.Put(s)
	}
	middle := s.Lo + s.Len()/2
	for _, half := range []lattice.Range{{Lo: s.Lo, Hi: middle}, {Lo: middle, Hi: s.Hi}} {
		part, err := segment.Cut(ctx, s, half, s.Producer)
		if err != nil {
			return err
		} else if err := putInParts(ctx, to, part); err != nil {
			return err
		}
	}
	return nil
}

// oversizeShards gives them as faults, so that a salvage moves their segments to smaller ones.
func (p Publication) oversizeShards(earlier *catalog.Catalog) (faults []shard.Fault) {
	for e := range earlier.Entries(lattice.AllRanks) {
		fault := shard.Fault{File: e.Shard.Name}
		if p.isOversize(e.Shard.Bytes) && !slices.Contains(faults, fault) {
			faults = append(faults, fault)
		}
	}
	return faults
}

func (p Publication) isOversize(bytes int64) bool {
	return p.MaxFileBytes > 0 && uint64(bytes) > p.MaxFileBytes
}

// checkFileSizes catches the files that cannot be split, such as the index.
func (p Publication) checkFileSizes(ctx context.Context, to place.Place, companions map[string][]byte) error {
	if p.MaxFileBytes == 0 {
		return nil
	}
	files, err := to.List(ctx, "")
	for _, file := range files {
		if p.isOversize(file.Size) && (companions[file.Name] != nil || catalog.IsOurs(file.Name)) {
			return failure.Input("the copy is whole, but %s has %s, which is over --max-file-size, and it cannot be split",
				place.Join(to.String(), file.Name), humanize.Bytes(uint64(file.Size)))
		}
	}
	return err
}
