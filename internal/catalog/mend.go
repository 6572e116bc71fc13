package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// What Put is given, and what a worker computes, is sealed at a size or an age.
const (
	// DefaultShardBytes keeps a file well under the 100 MB that git hosts take.
	DefaultShardBytes = 64 << 20
	SealEvery         = time.Minute
)

// ShardBytesFor returns the size of the shards of a database, which has at most about
// 10,000 unless they would be too large to map.
func ShardBytesFor(databaseBytes uint64) uint64 {
	return min(max(DefaultShardBytes, databaseBytes/10_000), shard.MostBytes)
}

// decisionSegments keeps a decision within a record.
const decisionSegments = 1 << 18

// Put adds segments that are in memory, in place of any that they overlap. They are
// durable once they are sealed.
func (w *Writer) Put(segments ...*segment.Segment) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	for _, s := range segments {
		if w.Has(s.Info) {
			continue
		} else if err := w.put(s); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) put(s *segment.Segment) error {
	const contentsBytes = 200 // for each segment, about
	if o := w.open; o != nil {
		size := o.Bytes + int64(s.Bytes) + int64(len(o.Entries))*contentsBytes
		if size > w.ShardBytes || time.Since(o.Begun) >= SealEvery {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return w.commit(shard.BeginScratch, s)
}

// flush seals what Put has been given. If that fails, it is forgotten.
func (w *Writer) flush() error {
	open := w.open
	if open == nil {
		return nil
	}
	w.open = nil
	sealed, err := open.SealInto(w.ctx, w.files)
	gone := w.reseat(open.Entries, sealed)
	if err == nil && len(gone) > 0 {
		err = fmt.Errorf("the disk of %v has lost what was written to it", open.Shard)
	}
	if err != nil {
		w.broken = err
	}
	return err
}

// Salvage takes out of use every shard that has a fault. Its sound segments move to a new
// one, and the rest become lost. The next Publish deletes it.
func (w *Writer) Salvage(ctx context.Context, more ...shard.Fault) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	var names []string
	for _, fault := range append(w.Faults(), more...) {
		if shard.IsSealedName(fault.File) && !w.spared[fault.File] {
			names = append(names, fault.File)
		} else if fault.File == manifestName {
			w.setAside(manifestName)
		}
	}
	if err := w.retire(ctx, names); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults = nil
	return nil
}

func (w *Writer) retire(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	var lost []segment.Info
	readable := map[string]bool{}
	for _, e := range slices.Collect(w.Entries(lattice.AllRanks)) {
		if !slices.Contains(names, e.Shard.Name) {
			continue
		}
		s, err := e.Load(ctx)
		if err == nil {
			err = s.Verify(ctx)
		}
		if errors.Is(err, failure.ErrDamaged) {
			lost = append(lost, e.Info)
			continue
		} else if err != nil {
			return err
		} else if err := w.put(s); err != nil {
			return err
		}
		readable[e.Shard.Name] = true
	}
	if err := w.flush(); err != nil {
		return err
	}
	if err := w.decideOn(lost, loss); err != nil {
		return err
	}
	if err := w.decide(decision{Retired: names}); err != nil {
		return err
	}
	for _, name := range names {
		if !readable[name] {
			w.setAside(name)
		}
	}
	w.obsolete = append(w.obsolete, names...)
	return nil
}

// setAside keeps, in a directory, a file of which nothing could be read: it may be another
// search's, put there by mistake.
func (w *Writer) setAside(name string) {
	if !w.IsRemote() {
		path := filepath.Join(w.place.String(), name)
		_ = os.Rename(path, path+".damaged") // it may be missing
	}
}

// decideOn logs that some segments are gone, and takes them out of use.
func (w *Writer) decideOn(gone []segment.Info, word func([]segment.Info) decision) error {
	for part := range slices.Chunk(gone, decisionSegments) {
		if err := w.decide(word(part)); err != nil {
			return err
		}
		w.mu.Lock()
		for _, info := range part {
			w.remove(info.Range)
		}
		w.mu.Unlock()
	}
	return nil
}

func loss(gone []segment.Info) decision { return decision{Lost: gone} }

func (w *Writer) withdrawal(gone []segment.Info) decision {
	return decision{Withdrawn: gone, Stamp: w.nextStamp()}
}

// nextStamp is above that of any shard, those of format 2 included.
func (w *Writer) nextStamp() int { return max(w.Identity().Stamp, w.log.length) + 1 }

// Withdraw voids segments that are or may be wrong, in every shard that has them, and
// publishes. They are then lost. The first goes last, so that a repair which is killed
// meanwhile meets it again.
func (w *Writer) Withdraw(doomed ...segment.Info) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	if err := w.flush(); err != nil {
		return err
	}
	before := w.inUse()
	if err := w.decideOn(slices.Concat(doomed[1:], doomed[:1]), w.withdrawal); err != nil {
		return err
	}
	after := w.inUse()
	for name := range before {
		if after[name] == nil {
			w.obsolete = append(w.obsolete, name)
		}
	}
	return w.publish()
}

// Abandon makes lost ranges count as never solved.
func (w *Writer) Abandon(ranges []lattice.Range) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	for part := range slices.Chunk(ranges, decisionSegments) {
		if err := w.decide(decision{Abandoned: part}); err != nil {
			return err
		}
	}
	return nil
}

// Settle ends the dispute, once every segment in use is known to be right. It retires the
// shards that disagree with those, and raises the stamp, so that workers give up their copies.
func (w *Writer) Settle(ctx context.Context) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	if err := errors.Join(w.recordDispute(), w.flush()); err != nil {
		return err
	}
	losers, err := w.losers(ctx)
	if err != nil {
		return err
	} else if err := w.retire(ctx, losers); err != nil {
		return err
	} else if err := w.decide(decision{Dispute: new(""), Stamp: w.nextStamp()}); err != nil {
		return err
	}
	w.mu.Lock()
	w.dispute = ""
	w.mu.Unlock()
	return w.publish()
}

// losers returns the shards with a segment that would begin the dispute again, or take
// the right one's place in a rebuilt index.
func (w *Writer) losers(ctx context.Context) (names []string, err error) {
	sizes, err := list(ctx, w.place)
	if err != nil {
		return nil, err
	}
	for name, size := range sizes {
		entries, err := w.Contents(ctx, name, size)
		for i := 0; err == nil && i < len(entries); i++ {
			err = w.Compare(ctx, entries[i].Info, entries[i])
		}
		if errors.Is(err, ErrDisagree) {
			names = append(names, name)
		} else if err != nil && !errors.Is(err, failure.ErrDamaged) && !errors.Is(err, failure.ErrInput) {
			return nil, err
		}
	}
	return names, nil
}
