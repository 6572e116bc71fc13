package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/shard"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

const (
	// sealPoll is how soon a sealer sees that its leases have ended in some other way than by saving.
	sealPoll = 100 * time.Millisecond
	// checkEvery is how often it makes sure that the worker's files are still there.
	checkEvery = 2 * time.Second
)

// A sealer seals the worker's open shard when that is large or old enough, when the worker
// drains, and when no work is left. Then it hands it over.
type sealer struct {
	*session
	wake       signal
	noMoreWork atomic.Bool
	handedOver []*shard.Shard // the oldest first
}

// run seals until the session ends. If a shard cannot be handed over, the worker leaves
// with its results still on its disk.
func (s *sealer) run() {
	poll := time.NewTicker(sealPoll)
	defer poll.Stop()
	err := s.handOverEarlier()
	for checkAt := time.Now().Add(checkEvery); err == nil && s.linked.Err() == nil; {
		select {
		case <-s.wake:
		case <-poll.C:
		case <-s.linked.Done():
		}
		if s.isDue() {
			err = s.sealAndHandOver()
		} else if time.Now().After(checkAt) {
			err, checkAt = s.folder.Check(s.linked), time.Now().Add(checkEvery)
		}
	}
	if s.linked.Err() != nil {
		return
	}
	if errors.Is(err, failure.ErrTryAgain) && s.patient.Err() != nil {
		err = failure.Mark(failure.ErrInterrupted, err)
	}
	if !errors.Is(err, failure.ErrDamaged) {
		err = fmt.Errorf("%w; the results stay in %s, and the same command goes on", err, s.folder.Address())
	}
	s.giveUp(err)
	s.unlink(err)
}

func (s *sealer) isDue() bool {
	ending := (s.noMoreWork.Load() || s.accepting.Err() != nil) && s.reports.idle()
	segments, bytes, age := s.folder.Unsealed()
	full := uint64(segments) >= s.welcome.GetSealSegments() || bytes >= s.welcome.GetSealBytes()
	return segments > 0 && (ending || full || age >= catalog.SealEvery)
}

func (s *sealer) seal() error {
	gone, err := s.folder.Seal(context.WithoutCancel(s.linked))
	s.lose(gone)
	return err
}

func (s *sealer) lose(gone []lattice.Range) {
	if len(gone) > 0 {
		s.Log.Warn("discarding a damaged segment", "segments", len(gone), "first", gone[0].String())
		s.reports.lose(gone...)
	}
}

// end seals what was saved as the session ended, so that the next begins with no open shard.
func (s *sealer) end() {
	err := s.seal()
	if s.Folder != nil { // nobody would read these again
		err = errors.Join(err, s.evictDownTo(0))
	}
	if err != nil {
		s.giveUp(err)
	}
}

func (s *sealer) sealAndHandOver() error {
	before := len(s.folder.Sealed())
	if err := s.seal(); err != nil || s.welcome.GetNoCollect() {
		return err
	}
	return s.handOver(s.folder.Sealed()[before])
}

// handOverEarlier deals with the shards from before this session.
func (s *sealer) handOverEarlier() error {
	if s.welcome.GetNoCollect() {
		return nil
	}
	for _, listing := range s.folder.Sealed() {
		if s.isCollected(listing) {
			s.handedOver = append(s.handedOver, listing.Shard)
		} else if err := s.handOver(listing); err != nil {
			return err
		}
	}
	return nil
}

func (s *sealer) isCollected(listing shard.Listing) bool {
	collected := func(l *pb.Location, e *shard.Entry) bool {
		return l.GetShard() != "" && rpc.Info(l.GetSegment()).Agrees(e.Info)
	}
	for part := range slices.Chunk(listing.Entries, rangesToLocate) {
		locations, err := s.sources.locate(s.linked, rpc.Map(part, func(e *shard.Entry) lattice.Range { return e.Range }))
		if err != nil || !slices.EqualFunc(locations, part, collected) {
			return false
		}
	}
	return true
}

// handOver returns once the database has a copy that has been read back whole.
func (s *sealer) handOver(listing shard.Listing) error {
	name := listing.Shard.Name
	err := s.patiently(func() error {
		spoiled := s.deliver(listing.Shard, name)
		if !errors.Is(spoiled, failure.ErrDamaged) || s.Database != nil {
			return spoiled
		}
		// Either the copy or the original has rotted.
		again, gone, err := s.folder.Reseal(s.linked, listing)
		s.lose(gone)
		listing, name = again, shard.NewSealedName()
		return cmp.Or(err, failure.TryAgain("the copy of a shard did not read back: %s", spoiled.Error()))
	})
	switch {
	case err != nil:
		return err
	case s.Database != nil: // the file is now the database's
		s.folder.Forget(listing.Shard)
		return nil
	}
	s.handedOver = append(s.handedOver, listing.Shard)
	return s.evictDownTo(s.cache.disk.Limit() / 2)
}

// deliver puts a shard in the store, or sends it, unless it lies in the database already.
func (s *sealer) deliver(own *shard.Shard, name string) error {
	ctx, cancel := context.WithCancel(s.linked)
	defer cancel()
	if s.store != nil {
		if err := s.store.Shard(name, own.Bytes, own.Stamp).Write(ctx, own.Reader(ctx)); err != nil {
			return err
		}
	}
	stream, err := pb.NewCoordinatorClient(s.conn).HandOver(ctx)
	if err != nil {
		return rpc.Error(err)
	}
	err = stream.Send(&pb.HandOverRequest{SearchId: s.search.Search, WorkerId: s.id, Shard: name, Bytes: uint64(own.Bytes)})
	inPlace := s.store != nil || s.Database != nil
	for sent := int64(0); err == nil && !inPlace && sent < own.Bytes; sent += rpc.PieceBytes {
		data := make([]byte, min(own.Bytes-sent, rpc.PieceBytes))
		if _, err := own.Reader(ctx).ReadAt(data, sent); err != nil {
			return err
		}
		err = stream.Send(&pb.HandOverRequest{Data: data})
	}
	_, err = stream.CloseAndRecv() // it gives the reason for a failed Send
	return rpc.Error(err)
}

// evictDownTo deletes the oldest shards that a store has too. Without one, the workers
// are the database's only other copy, and keep all.
func (s *sealer) evictDownTo(bytes uint64) error {
	var total uint64
	for _, each := range s.handedOver {
		total += uint64(each.Bytes)
	}
	for s.store != nil && total > bytes {
		oldest := s.handedOver[0]
		s.handedOver = s.handedOver[1:]
		total -= uint64(oldest.Bytes)
		if err := s.folder.Delete(oldest); err != nil {
			return err
		}
	}
	return nil
}
