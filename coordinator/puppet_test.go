package coordinator_test

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

var errReleased = errors.New("released")

// A puppet is a worker whose every message the test writes, but for its heartbeats.
type puppet struct {
	r       *rig
	id      string
	client  pb.CoordinatorClient
	stream  pb.Coordinator_WorkClient
	welcome *pb.Welcome
	hangUp  context.CancelFunc
	silent  atomic.Bool
	sending sync.Mutex

	leases chan *pb.Lease // closed when the session ends
	ended  error          // and why it did
}

func hello(name string) *pb.Hello {
	return &pb.Hello{Protocol: rpc.Protocol, WorkerId: name, Name: name, Threads: 1, MemoryBytes: 1 << 30}
}

// greet opens a session, in which the puppet says that it holds some segments.
func (r *rig) greet(hello *pb.Hello, held ...*segment.Segment) (*puppet, error) {
	ctx, hangUp := context.WithCancel(r.t.Context())
	p := &puppet{r: r, id: hello.GetWorkerId(), client: pb.NewCoordinatorClient(r.connect()), hangUp: hangUp, leases: make(chan *pb.Lease, 1000)}
	var err error
	p.stream, err = p.client.Work(ctx)
	must(r.t, err)
	p.send(&pb.WorkRequest{Hello: hello, Held: rpc.Map(held, describe), Ready: true})
	response, err := p.stream.Recv()
	if err != nil {
		return nil, err
	}
	p.welcome = response.GetWelcome()
	go p.listen()
	synctest.Wait()
	return p, nil
}

func (r *rig) join(hello *pb.Hello, held ...*segment.Segment) *puppet {
	r.t.Helper()
	p, err := r.greet(hello, held...)
	must(r.t, err)
	return p
}

func (p *puppet) listen() {
	defer close(p.leases)
	for p.ended == nil {
		var response *pb.WorkResponse
		response, p.ended = p.stream.Recv()
		for _, lease := range response.GetLeases() {
			p.leases <- lease
		}
		if response.GetRelease() {
			p.ended = errReleased
		} else if !p.silent.Load() {
			p.send(&pb.WorkRequest{})
		}
	}
}

// send leaves it to listen to learn that the session has ended.
func (p *puppet) send(request *pb.WorkRequest) {
	p.sending.Lock()
	defer p.sending.Unlock()
	_ = p.stream.Send(request)
}

func (p *puppet) leave() {
	p.hangUp()
	synctest.Wait()
}

func (p *puppet) nextLease() *pb.Lease {
	p.r.t.Helper()
	select {
	case lease, open := <-p.leases:
		if !open {
			p.r.t.Fatalf("the session of %s has ended: %v", p.id, p.ended)
		}
		return lease
	case <-time.After(time.Minute):
		p.r.t.Fatalf("%s gets no lease", p.id)
		return nil
	}
}

// end returns why the session has ended, or nil if it has not.
func (p *puppet) end() error {
	synctest.Wait()
	for {
		select {
		case _, open := <-p.leases:
			if !open {
				return p.ended
			}
		default:
			return nil
		}
	}
}

// solution is the whole board, for puppets to cut their results from.
var solution = sync.OnceValue(func() *segment.Segment {
	box := chomptest.Value(lattice.NewBox(board))
	return chomptest.Value(compute.NewPool(box, box.Ranks().Hi, 1).Compute(context.Background(), compute.Job{Ranks: box.Ranks(), Sources: segment.List{}}))
})

func (p *puppet) compute(lease *pb.Lease) *segment.Segment {
	return chomptest.Value(segment.Cut(p.r.t.Context(), solution(), rpc.Range(lease.GetOutputs()[0]), p.welcome.GetName()))
}

func describe(s *segment.Segment) *pb.SegmentInfo {
	info := rpc.PutInfo(s.Info)
	info.Checksum = rpc.Checksum(board, s.Info)
	return info
}

func (p *puppet) report(lease *pb.Lease, stage pb.LeaseReport_Stage, held ...*segment.Segment) {
	p.send(&pb.WorkRequest{
		Held:   rpc.Map(held, describe),
		Leases: []*pb.LeaseReport{{Id: lease.GetId(), Stage: stage, Error: "out of cheese"}},
	})
	synctest.Wait()
}

// finishOne computes and reports the next lease. Nothing is collected.
func (p *puppet) finishOne() *segment.Segment {
	p.r.t.Helper()
	lease := p.nextLease()
	result := p.compute(lease)
	p.report(lease, pb.LeaseReport_STAGE_DONE, result)
	return result
}

func (p *puppet) search() string { return p.r.config.Results.Identity().Search }

// seal returns the bytes of a sealed shard with one segment.
func (p *puppet) seal(s *segment.Segment) []byte {
	return chomptest.Value(os.ReadFile(databases.Entries(p.r.t, databases.Write(p.r.t, p.r.config.Results.Identity(), segment.List{s}))[0].Shard.String()))
}

func (p *puppet) sendShard(content []byte) error {
	stream, err := p.client.HandOver(p.r.t.Context())
	must(p.r.t, err)
	_ = stream.Send(&pb.HandOverRequest{SearchId: p.search(), WorkerId: p.id, Shard: shard.NewSealedName(), Bytes: uint64(len(content))})
	_ = stream.Send(&pb.HandOverRequest{Data: content})
	_, err = stream.CloseAndRecv()
	return err
}

// announceShard is sendShard for one that is in the store.
func (p *puppet) announceShard(name string, bytes int) error {
	stream, err := p.client.HandOver(p.r.t.Context())
	must(p.r.t, err)
	_ = stream.Send(&pb.HandOverRequest{SearchId: p.search(), WorkerId: p.id, Shard: name, Bytes: uint64(bytes)})
	_, err = stream.CloseAndRecv()
	return rpc.Error(err)
}

func (p *puppet) handOver(s *segment.Segment) {
	p.r.t.Helper()
	must(p.r.t, p.sendShard(p.seal(s)))
}

func (p *puppet) relay(ranks lattice.Range, encoded []byte) error {
	stream, err := p.client.Relay(p.r.t.Context())
	must(p.r.t, err)
	piece := &pb.Piece{Total: uint64(len(encoded)), Data: encoded}
	must(p.r.t, stream.Send(&pb.RelayRequest{SearchId: p.search(), WorkerId: p.id, Range: rpc.PutRange(ranks), Piece: piece}))
	_, err = stream.CloseAndRecv()
	return err
}
