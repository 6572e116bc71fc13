package coordinator

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chomp-cluster/chomp/coordinator/internal/scheduler"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/segment"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

const (
	// maxLocations keeps an answer to Locate under gRPC's limit.
	maxLocations = 2048
	// maxAddresses is how many of a segment's holders are worth trying.
	maxAddresses = 3

	// relayWait is how long, beyond the time for a holder to come back or be lost,
	// a reader waits for a segment that is on a worker.
	relayWait    = 30 * time.Second
	relayRecheck = 200 * time.Millisecond
	askAgain     = 5 * time.Second
)

func (c *Coordinator) checkSearch(id string) error {
	if id != c.search {
		return refusal("this is search %q, not %.32q", c.search, id)
	}
	return nil
}

// Locate implements the RPC.
func (svc *service) Locate(_ context.Context, request *pb.LocateRequest) (*pb.LocateResponse, error) {
	c := svc.c
	if err := c.checkSearch(request.GetSearchId()); err != nil {
		return nil, err
	}
	response, seen := &pb.LocateResponse{}, map[uint64]bool{}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ranks := range request.GetRanges()[:min(len(request.GetRanges()), maxLocations)] {
		for _, l := range c.scheduler.Locate(rpc.Range(ranks), maxLocations-len(seen)) {
			if !seen[l.Lo] {
				seen[l.Lo] = true
				response.Locations = append(response.Locations, c.putLocation(l))
			}
		}
	}
	return response, nil
}

func (c *Coordinator) putLocation(l scheduler.Location) *pb.Location {
	location := &pb.Location{Segment: rpc.PutInfo(l.Info), Addresses: l.Addresses[:min(len(l.Addresses), maxAddresses)]}
	if e, found := c.results.At(l.Lo); found && l.Collected {
		location.Shard, location.Offset, location.SealedBytes = e.Shard.Name, uint64(e.Offset), e.Bytes
	}
	return location
}

// Fetch implements the RPC.
func (svc *service) Fetch(request *pb.FetchRequest, stream pb.Segments_FetchServer) error {
	c := svc.c
	if err := c.checkSearch(request.GetSearchId()); err != nil {
		return err
	}
	// A wait for a worker that is away takes no turn, or it would hold up everyone.
	ranks := rpc.Range(request.GetRange())
	s, err := c.finder.Find(stream.Context(), ranks.Lo)
	if err == nil && s.Range != ranks {
		err = failure.NotSolved("there is no segment %v", ranks)
	}
	if err == nil {
		err = c.outward.Pass(stream.Context(), func() error { return rpc.ServeSegment(s, stream) })
	}
	if errors.Is(err, failure.ErrDamaged) {
		c.Fail(err)
	}
	return rpc.PutError(err)
}

func (c *Coordinator) locate(rank uint64) (scheduler.Location, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, location := range c.scheduler.Locate(lattice.Range{Lo: rank, Hi: rank + 1}, 1) {
		return location, true
	}
	return scheduler.Location{}, false
}

// obtain finds a segment that was not in the database. One that is only on a
// worker comes over that worker's own connection: the coordinator never dials.
func (c *Coordinator) obtain(ctx context.Context, rank uint64) (*segment.Segment, error) {
	location, held := c.locate(rank)
	ranks, arrival := location.Range, make(chan *segment.Segment, 1)
	if held {
		defer c.await(ranks, arrival)()
	}
	deadline := time.After(relayWait + max(c.config.WorkerTimeout, c.config.RejoinWait))
	var askedAt time.Time
	for ; held && location.Range == ranks; location, held = c.locate(rank) {
		if s := c.relayed.At(rank); s != nil && s.Agrees(location.Info) {
			return s, nil
		}
		if location.Collected {
			return c.results.Find(ctx, rank)
		}
		if time.Since(askedAt) > askAgain {
			c.apply(func() {
				if c.scheduler.Summon(ranks) {
					askedAt = time.Now()
				}
			})
		}
		select {
		case s := <-arrival:
			return s, nil
		case <-time.After(relayRecheck):
		case <-deadline:
			return nil, failure.TryAgain("ranks %v are only on a worker that does not send them (%q computed them)", ranks, location.Producer)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, failure.NotSolved("the search has not reached it yet")
}

// await has relay pass a segment to arrival, until cancel is called.
func (c *Coordinator) await(ranks lattice.Range, arrival chan *segment.Segment) (cancel func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readers[ranks] = append(c.readers[ranks], arrival)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.readers[ranks] = slices.DeleteFunc(c.readers[ranks], func(other chan *segment.Segment) bool { return other == arrival })
		if len(c.readers[ranks]) == 0 {
			delete(c.readers, ranks)
		}
	}
}

// Relay implements the RPC.
func (svc *service) Relay(stream pb.Coordinator_RelayServer) error {
	c := svc.c
	request, err := stream.Recv()
	if err != nil {
		return err
	} else if err := c.checkSearch(request.GetSearchId()); err != nil {
		return err
	}
	worker, ranks := request.GetWorkerId(), rpc.Range(request.GetRange())
	location, held := c.locate(ranks.Lo)
	if !held || location.Range != ranks {
		return stream.SendAndClose(&pb.RelayResponse{})
	}
	weight := int64(min(location.Bytes, uint64(c.budget)))
	if err := c.inbound.Acquire(stream.Context(), weight); err != nil {
		return rpc.PutError(err)
	}
	defer c.inbound.Release(weight)
	for assembly := (rpc.Assembly{Want: location.Info, Origin: "the worker"}); ; {
		s, err := assembly.Add(stream.Context(), request.GetPiece())
		if err != nil {
			c.apply(func() { c.scheduler.Lose(worker, ranks, err.Error()) })
			return status.Error(codes.DataLoss, err.Error())
		} else if s != nil {
			c.relay(s)
			return stream.SendAndClose(&pb.RelayResponse{})
		}
		if request, err = stream.Recv(); err != nil {
			return err
		}
	}
}

// relay hands a segment to the readers who wait for it, and keeps it for the next.
func (c *Coordinator) relay(s *segment.Segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, arrival := range c.readers[s.Range] {
		arrival <- s // it has room for one, and is then forgotten
		c.relayed.Add(s.Range, s, s.Bytes)
	}
	delete(c.readers, s.Range)
}
