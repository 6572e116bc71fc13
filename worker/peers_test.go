package worker

import (
	"slices"
	"testing"
	"time"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/rpc"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

const peerAddress = "127.0.0.2:7421"

// expectRoute computes a slice, and checks who was asked for its source.
func (r *rig) expectRoute(l *link, when string, peer *holder, wantPeer, wantCoordinator bool) {
	r.t.Helper()
	r.expectComputed(l)
	gotPeer, gotCoordinator := peer.wasAsked(), r.relay.wasAsked()
	if gotPeer != wantPeer || gotCoordinator != wantCoordinator {
		r.t.Errorf("%s: asked the peer: %t, and the coordinator: %t", when, gotPeer, gotCoordinator)
	}
}

func TestABusyPeerIsNotSetAside(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		// This is a real worker's service, with every slot taken.
		dir := chomptest.Value(catalog.NewFolder(t.TempDir()))
		chomptest.Value(dir.Join(r.search(), ""))
		defer func() { must(t, dir.Close()) }()
		busy := &worker{serving: rpc.NewGate(servingSlots)}
		busy.use(dir)
		busy.serving.Shut()

		l := r.begin()
		peer := r.startPeer(peerAddress)
		r.sendTo(peerAddress)
		peer.answer((&service{w: busy}).Fetch)
		for range 3 {
			r.expectRoute(l, "while it is busy", peer, true, true)
		}
		peer.answer(nil)
		r.expectRoute(l, "once it is free", peer, true, false)
	})
}

func TestAPeerThatFailsRestsLongerEachTimeUntilItSucceeds(t *testing.T) {
	for name, fail := range map[string]func(*rig, *pb.FetchRequest, pb.Segments_FetchServer) error{
		"frozen": func(_ *rig, _ *pb.FetchRequest, stream pb.Segments_FetchServer) error {
			<-stream.Context().Done()
			return stream.Context().Err()
		},
		"cut short": func(*rig, *pb.FetchRequest, pb.Segments_FetchServer) error { return nil },
		"corrupt": func(r *rig, request *pb.FetchRequest, stream pb.Segments_FetchServer) error {
			data := slices.Clone(r.cut(rpc.Range(request.GetRange())).Encoded())
			data[len(data)-1] ^= 1
			return stream.Send(&pb.FetchResponse{Piece: &pb.Piece{Total: uint64(len(data)), Data: data}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(_ *testing.T, r *rig) {
				l := r.begin()
				peer := r.startPeer(peerAddress)
				r.sendTo(peerAddress)
				failing := func(request *pb.FetchRequest, stream pb.Segments_FetchServer) error { return fail(r, request, stream) }
				expectRest := func(rest time.Duration) {
					r.expectRoute(l, "when it is due", peer, true, true)
					time.Sleep(rest - time.Second)
					r.expectRoute(l, "before the end of a rest of "+rest.String(), peer, false, true)
					time.Sleep(time.Second)
				}
				peer.answer(failing)
				expectRest(shortestRest)
				expectRest(2 * shortestRest)
				peer.answer(nil)
				r.expectRoute(l, "once it works", peer, true, false)
				peer.answer(failing)
				expectRest(shortestRest)
				r.expectRoute(l, "after a short rest again", peer, true, true)
			})
		})
	}
}

func TestADeadPeerIsSetAsideAndTheNextHolderAsked(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		const dead = "127.0.0.3:7421"
		l := r.begin()
		peer := r.startPeer(peerAddress)
		r.sendTo(dead, peerAddress)
		for i, want := range []bool{true, false, true} {
			r.expectRoute(l, "with a second holder", peer, true, false)
			if r.wasDialed(dead) != want {
				t.Errorf("lease %d: the dead peer should be dialed: %t", i, want)
			}
			time.Sleep(shortestRest * 2 / 3)
		}
	})
}

func TestAPeerWithNoHostIsOnTheCoordinatorsMachine(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		l := r.begin()
		peer := r.startPeer("localhost:7999")
		r.sendTo(":7999")
		r.expectRoute(l, "with an empty host", peer, true, false)
	})
}

func TestWithoutATokenNoPeerBeyondLoopbackIsDialed(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		l := r.begin()
		peer := r.startPeer("node7:7421")
		r.sendTo("node7:7421")
		r.expectRoute(l, "without a token", peer, false, true)
	})
}
