package coordinator

import (
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chomp-cluster/chomp/coordinator/internal/scheduler"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/rpc"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// A session is one worker's Work stream.
type session struct {
	scheduler.Identity
	hello *pb.Hello
	end   context.CancelCauseFunc // with the status that the worker gets

	// Under the coordinator's mu.
	fetchedBytes uint64
	cpuSeconds   float64
	storeTrouble string

	mu     sync.Mutex
	outbox []*pb.WorkResponse
	wake   chan struct{}
}

// send never blocks, so that a frozen worker holds up nobody else.
func (s *session) send(message *pb.WorkResponse) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outbox = append(s.outbox, message)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// write sends the outbox, and an empty message as a heartbeat when there is none.
func (s *session) write(ctx context.Context, stream pb.Coordinator_WorkServer, heartbeat time.Duration) error {
	for {
		select {
		case <-s.wake:
		case <-time.After(heartbeat):
			s.send(&pb.WorkResponse{})
		case <-ctx.Done():
			return nil
		}
		s.mu.Lock()
		messages := s.outbox
		s.outbox = nil
		s.mu.Unlock()
		for _, message := range messages {
			if err := stream.Send(message); err != nil {
				return err
			}
		}
	}
}

// Work implements the RPC.
func (svc *service) Work(stream pb.Coordinator_WorkServer) error {
	c := svc.c
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	identity, welcome, err := c.admit(stream.Context(), request.GetHello())
	if err != nil {
		c.config.Log.Warn("refused a worker", "worker", request.GetHello().GetName(), "reason", status.Convert(err).Message())
		return err
	}
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	s := &session{Identity: identity, hello: request.GetHello(), end: end, wake: make(chan struct{}, 1)}
	c.open(s, welcome)
	defer c.leave(s)

	// The next coordinator must know of the worker before it has computed anything.
	c.Fail(c.saveHolders())

	// Both loops may be stuck in the stream, which only this handler's return ends.
	go func() { end(s.write(ctx, stream, c.config.WorkerTimeout/10)) }()
	go func() {
		var err error
		for err == nil {
			c.apply(func() { err = c.receive(s, request) })
			if err == nil {
				request, err = stream.Recv()
			}
		}
		end(err)
	}()
	<-ctx.Done()
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (c *Coordinator) open(s *session, welcome *pb.Welcome) {
	c.apply(func() {
		s.Name = c.distinctName(s.Identity)
		welcome.Name = s.Name
		s.send(&pb.WorkResponse{Welcome: welcome})
		s.send(c.announced.message())
		if old := c.sessions[s.Dir]; old != nil && old.hello.GetIncarnation() != s.hello.GetIncarnation() {
			old.end(refusal("worker %q has joined with the same data directory, or a copy of it", s.Name))
		} else if old != nil {
			old.end(status.Error(codes.Unavailable, "the worker has joined again"))
		}
		c.sessions[s.Dir] = s
		c.scheduler.Join(s.Identity)
		c.config.Log.Info("worker joined", "worker", s.Name, "threads", s.Threads, "address", s.Address)
		if isClosed(c.ended) {
			c.dismiss(s)
		} else if why := c.scheduler.Waiting(); why != "" {
			c.config.Log.Info("leasing nothing yet", "reason", why)
		}
	})
}

func (c *Coordinator) leave(s *session) {
	c.apply(func() {
		if c.sessions[s.Dir] != s {
			return
		}
		delete(c.sessions, s.Dir)
		c.scheduler.Leave(s.Dir)
		if !isClosed(c.ended) {
			c.config.Log.Info("worker left", "worker", s.Name)
		}
	})
}

// receive applies one message from a worker. The caller holds mu.
func (c *Coordinator) receive(s *session, request *pb.WorkRequest) error {
	if c.sessions[s.Dir] != s || isClosed(c.ended) {
		return nil
	}
	c.scheduler.Heard(s.Dir)
	for _, lost := range request.GetLost() {
		c.scheduler.Lose(s.Dir, rpc.Range(lost), "its copy is damaged")
	}
	for _, held := range request.GetHeld() {
		info := rpc.Info(held)
		if held.GetChecksum() != rpc.Checksum(c.engine.Box().Board, info) {
			c.config.Log.Warn("a report was damaged on its way; the worker will join again", "worker", s.Name)
			return status.Error(codes.Unavailable, "a report was damaged on its way")
		}
		if info.Lo >= info.Hi || info.Count > info.Len() || rpc.CheckName(info.Producer) != nil {
			return status.Errorf(codes.InvalidArgument, "the description of segment %v is impossible", info.Range)
		}
		// A worker may have more of the search than a restored directory knows of.
		if info.Hi <= c.engine.Box().Ranks().Hi {
			c.scheduler.Hold(s.Dir, info, c.results.Has(info))
		}
	}
	s.storeTrouble = failure.Printable(request.GetStoreTrouble())
	if request.GetReady() {
		c.scheduler.Ready(s.Dir)
	}
	if request.GetDraining() {
		c.scheduler.Drain(s.Dir)
	}
	if bytes := request.GetFetchedBytes(); bytes != s.fetchedBytes {
		s.fetchedBytes = bytes
		c.scheduler.Fetched(s.Dir)
	}
	if seconds := request.GetCpuSeconds(); seconds > s.cpuSeconds && seconds < math.MaxInt32 && !s.hello.GetInProcess() {
		c.workerSeconds, s.cpuSeconds = c.workerSeconds+seconds-s.cpuSeconds, seconds
	}
	for _, l := range request.GetLeases() {
		if stage, known := stages[l.GetStage()]; known {
			problem := failure.Printable(l.GetError())
			c.scheduler.Report(s.Dir, scheduler.Report{ID: l.GetId(), Stage: stage, Positions: l.GetPositionsDone(), Error: problem})
		}
	}
	return nil
}

var stages = map[pb.LeaseReport_Stage]scheduler.Stage{
	pb.LeaseReport_STAGE_WAITING:  scheduler.Waiting,
	pb.LeaseReport_STAGE_RUNNING:  scheduler.Running,
	pb.LeaseReport_STAGE_SAVING:   scheduler.Saving,
	pb.LeaseReport_STAGE_DONE:     scheduler.Finished,
	pb.LeaseReport_STAGE_RETURNED: scheduler.Returned,
	pb.LeaseReport_STAGE_FAILED:   scheduler.Failed,
}

// An announcement is what every worker is told whenever it changes.
type announcement struct {
	seal, stopping bool
	dispute        string
}

// announce tells the workers what is new. The caller holds mu.
func (c *Coordinator) announce() {
	stopping := c.stopRequested.Err() != nil
	now := announcement{seal: stopping || c.leaving || c.scheduler.Solved(), stopping: stopping, dispute: c.results.Dispute()}
	if now == c.announced {
		return
	}
	c.announced = now
	for _, s := range c.sessions {
		s.send(now.message())
	}
}

func (a announcement) message() *pb.WorkResponse {
	return &pb.WorkResponse{Seal: a.seal, Stopping: a.stopping, Dispute: a.dispute}
}

// carryOut turns an order into messages. The caller holds mu.
func (c *Coordinator) carryOut(s *session, order *scheduler.Order) {
	if order.Evict {
		delete(c.sessions, s.Dir)
		s.end(status.Error(codes.Unavailable, "the worker was silent for too long"))
		return
	}
	if c.leaving {
		order.Leases = nil
	}
	s.send(&pb.WorkResponse{
		Leases: rpc.Map(order.Leases, func(l scheduler.Lease) *pb.Lease {
			return &pb.Lease{
				Id: l.ID, Outputs: putRanges(l.Outputs),
				Head: rpc.PutRows(l.Block.Head), First: uint32(l.Block.First), Last: uint32(l.Block.Last),
				Ranks: rpc.PutRange(l.Block.Ranks),
			}
		}),
		Urgent: putRanges(order.Urgent), Release: order.Release,
	})
}

func putRanges(ranges []lattice.Range) []*pb.Range { return rpc.Map(ranges, rpc.PutRange) }
