package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

const (
	fetchesAtOnce  = 4
	rangesToLocate = 2048

	// busyRounds of busy peers are waited out, where the database has no copy yet, before
	// the coordinator is troubled.
	busyRounds = 3

	// How long a stream may be idle. The coordinator may itself be waiting for a
	// worker to come back.
	peerIdle        = 3 * time.Second
	coordinatorIdle = 2 * time.Minute
)

// errLacks is no fault in a peer, which may have left the segment to the store.
var errLacks = errors.New("no longer has")

// sources brings in the segments that are not in the worker's own shards.
type sources struct {
	*session
	flights     singleflight.Group
	prefetching *semaphore.Weighted // one lease at a time, in the order granted
}

func (s *sources) init(of *session) { s.session, s.prefetching = of, semaphore.NewWeighted(1) }

// prefetch fills the cache for a block, as far as its share of the cache goes.
// Errors are left for Find to meet. It ends with ctx, so that a drain does not wait
// for the sources of a block that will not be begun.
func (s *sources) prefetch(ctx context.Context, block lattice.Block) {
	if s.prefetching.Acquire(ctx, 1) != nil {
		return
	}
	defer s.prefetching.Release(1)
	var missing []lattice.Range
	for source := range s.box.Sources(block) {
		missing = append(missing, s.absent(source)...)
		if len(missing) >= rangesToLocate {
			break
		}
	}
	if len(missing) == 0 {
		return
	}
	locations, _ := s.locate(ctx, missing)
	var group errgroup.Group
	group.SetLimit(fetchesAtOnce)
	room := max(s.welcome.GetCacheBytes(), s.cache.disk.Limit()) / uint64(2*s.welcome.GetThreads())
	for _, location := range locations {
		bytes := location.GetSegment().GetBytes()
		if bytes > room || ctx.Err() != nil {
			break
		}
		room -= bytes
		group.Go(func() error {
			_, err := s.fetch(ctx, location)
			return err
		})
	}
	_ = group.Wait()
}

// absent returns the parts of a range that are neither in the shards nor cached.
func (s *sources) absent(r lattice.Range) (parts []lattice.Range) {
	for _, gap := range s.folder.Gaps(r) {
		for gap.Lo < gap.Hi {
			cached := s.cache.at(gap.Lo)
			if cached == nil {
				parts = append(parts, gap)
				break
			}
			gap.Lo = cached.Hi
		}
	}
	return parts
}

// Find implements segment.Finder, over the cache or the network.
func (s *sources) Find(ctx context.Context, rank uint64) (*segment.Segment, error) {
	if cached := s.cache.at(rank); cached != nil {
		return cached, nil
	}
	locations, err := s.locate(ctx, []lattice.Range{{Lo: rank, Hi: rank + 1}})
	if err != nil {
		return nil, err
	} else if len(locations) == 0 {
		return nil, fmt.Errorf("nobody holds its source at rank %d", rank)
	}
	for {
		// It may have joined the flight of a prefetch, which a drain calls off.
		fetched, err := s.fetch(s.linked, locations[0])
		if !errors.Is(err, context.Canceled) || s.linked.Err() != nil {
			return fetched, err
		}
	}
}

func (s *sources) locate(ctx context.Context, ranges []lattice.Range) ([]*pb.Location, error) {
	request := &pb.LocateRequest{SearchId: s.search.Search, Ranges: rpc.Map(ranges, rpc.PutRange)}
	response, err := pb.NewCoordinatorClient(s.conn).Locate(ctx, request)
	return response.GetLocations(), err
}

// fetch brings a segment into the cache.
func (s *sources) fetch(ctx context.Context, location *pb.Location) (*segment.Segment, error) {
	want := rpc.Info(location.GetSegment())
	fetched, err, _ := s.flights.Do(want.String(), func() (any, error) {
		if cached := s.cache.at(want.Lo); cached != nil && cached.Agrees(want) {
			return cached, nil
		}
		fetched, err := s.download(ctx, location, want)
		if err != nil && ctx.Err() != nil {
			return fetched, ctx.Err()
		} else if err != nil {
			return fetched, err
		}
		return s.cache.add(s.linked, fetched), nil
	})
	return fetched.(*segment.Segment), err
}

// download tries a segment's holders, then the store, and then the coordinator.
func (s *sources) download(ctx context.Context, location *pb.Location, want segment.Info) (*segment.Segment, error) {
	inStore := s.store != nil && location.GetShard() != ""
	for round := 1; round <= busyRounds; round++ {
		anyBusy := false
		for _, address := range location.GetAddresses() {
			fetched, err := s.fetchFromPeer(ctx, address, want)
			if err == nil || ctx.Err() != nil {
				return fetched, err
			}
			anyBusy = anyBusy || errors.Is(err, rpc.ErrBusy)
		}
		if !anyBusy || location.GetShard() != "" {
			break
		}
	}
	if inStore {
		return s.fetchFromStore(ctx, location, want)
	}
	return s.fetchFrom(ctx, s.conn, "the coordinator", want, coordinatorIdle)
}

func (s *sources) fetchFromStore(ctx context.Context, location *pb.Location, want segment.Info) (fetched *segment.Segment, err error) {
	if !shard.IsSealedName(location.GetShard()) {
		return nil, fmt.Errorf("%.64q is not the name of a sealed shard", location.GetShard())
	}
	want.Bytes = location.GetSealedBytes()
	located := shard.Located{Info: want, Offset: int64(location.GetOffset())}
	stored := shard.Entry{Located: located, Shard: s.store.Shard(location.GetShard(), 0, 0)}
	err = s.patiently(func() (err error) {
		fetched, err = stored.Load(ctx)
		return err
	})
	if errors.Is(err, failure.ErrDamaged) {
		// If the coordinator finds the same, it stops the search and names the file.
		return s.fetchFrom(ctx, s.conn, "the coordinator", want, coordinatorIdle)
	} else if err == nil {
		s.fetchedBytes.Add(fetched.Bytes)
	}
	return fetched, err
}

func (s *sources) fetchFromPeer(ctx context.Context, address string, want segment.Info) (*segment.Segment, error) {
	if host, port, _ := net.SplitHostPort(address); host == "" {
		host, _, _ = net.SplitHostPort(s.Coordinator)
		address = net.JoinHostPort(host, port)
	}
	conn := s.peers.connection(address)
	if conn == nil {
		return nil, failure.TryAgain("%s is being left alone", address)
	}
	fetched, err := s.fetchFrom(ctx, conn, address, want, peerIdle)
	if ctx.Err() == nil && s.peers.note(address, conn, err) {
		s.Log.Warn("cannot fetch from a peer; trying the store or the coordinator", "peer", address, "error", err)
	}
	return fetched, err
}

func (s *sources) fetchFrom(wanted context.Context, conn *grpc.ClientConn, name string, want segment.Info, idle time.Duration) (*segment.Segment, error) {
	ctx, cancel := context.WithCancel(wanted)
	defer cancel()
	watchdog := time.AfterFunc(idle, cancel)
	defer watchdog.Stop()
	assembly := rpc.Assembly{Want: want, Origin: name}
	stream, err := pb.NewSegmentsClient(conn).Fetch(ctx, &pb.FetchRequest{SearchId: s.search.Search, Range: rpc.PutRange(want.Range)})
	for err == nil {
		var response *pb.FetchResponse
		response, err = stream.Recv()
		if err != nil {
			break
		}
		watchdog.Reset(idle)
		s.fetchedBytes.Add(uint64(len(response.GetPiece().GetData())))
		fetched, err := assembly.Add(ctx, response.GetPiece())
		if fetched != nil || err != nil {
			return fetched, err
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s ended its stream inside segment %v", name, want.Range)
	case ctx.Err() != nil && wanted.Err() == nil:
		return nil, fmt.Errorf("%s sent nothing of segment %v for %v", name, want.Range, idle)
	case errors.Is(rpc.Error(err), rpc.ErrBusy):
		return nil, rpc.ErrBusy
	case errors.Is(rpc.Error(err), failure.ErrNotSolved):
		return nil, fmt.Errorf("%s %w segment %v", name, errLacks, want.Range)
	default:
		// The kind is dropped: damage over there is not damage here.
		return nil, fmt.Errorf("fetching segment %v from %s: %s", want.Range, name, rpc.Error(err).Error())
	}
}
