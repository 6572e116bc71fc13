package worker

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/segment"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestASilentCoordinatorIsLeftAndJoinedAgain(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		first, _ := r.joined()
		want := []segment.Info{r.expectComputed(first), r.expectComputed(first)}
		close(first.mute)
		began := time.Now()
		second, held := r.joined()
		if waited := time.Since(began).Round(time.Second); waited != workerTimeout {
			t.Errorf("it joined again after %v", waited)
		}
		if !slices.Equal(held, want) || !strings.Contains(string(second.hello.GetSearch()), searchID) || second.hello.GetIncarnation() != first.hello.GetIncarnation() {
			t.Errorf("it came back as %v, with %v", second.hello, held)
		}
		r.expectComputed(second)
	})
}

func TestAWorkerStartedAgainOffersItsResults(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		first, _ := r.joined()
		want := []segment.Info{r.expectComputed(first)}
		first.orders <- &pb.WorkResponse{Release: true}
		must(t, r.wait())
		r.config.Listener = nil
		r.start()
		second, held := r.joined()
		if !slices.Equal(held, want) || second.hello.GetWorkerId() != first.hello.GetWorkerId() || second.hello.GetIncarnation() == first.hello.GetIncarnation() {
			t.Errorf("%v came back as %v, with %v", first.hello, second.hello, held)
		}
	})
}

func TestAWorkerGivesUpOnACoordinatorThatStaysAway(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		l := r.begin()
		time.Sleep(2 * waitTimeout) // time in a session does not count
		must(t, r.listen("head:7420").Close())
		l.end <- status.Error(codes.Unavailable, "the coordinator is stopping")
		began := time.Now()
		expectError(t, r.wait(), "no coordinator has answered")
		if waited := time.Since(began); waited < waitTimeout || waited > waitTimeout+2*longestRetry {
			t.Errorf("it gave up after %v", waited)
		}
	})
}

func TestAFinalWordEndsTheWorker(t *testing.T) {
	for code, want := range map[codes.Code]string{codes.Aborted: "the search has stopped: why", codes.FailedPrecondition: "refused this worker: why"} {
		withRig(t, func(t *testing.T, r *rig) {
			r.begin().end <- status.Error(code, "why")
			expectError(t, r.wait(), want)
			if len(r.sessions) > 0 {
				t.Error("it joined again")
			}
		})
	}
}

func TestADrainingWorkerReturnsWhatItHasNotBegun(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		l := r.begin()
		r.drain()
		synctest.Wait()
		r.grant(l)
		if report, held := r.outcome(l); report.GetStage() != pb.LeaseReport_STAGE_RETURNED || len(held) > 0 {
			t.Errorf("the lease ended as %v, with %v", report, held)
		}
		began := time.Now()
		if err := r.wait(); !errors.Is(err, failure.ErrInterrupted) || time.Since(began).Round(time.Minute) != drainTimeout {
			t.Errorf("never released, it ended after %v with %v", time.Since(began), err)
		}
	})
}

func TestASourceThatNeverComesFailsOnlyItsLease(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		l := r.begin()
		r.relay.answer(neverAnswer)
		r.grant(l)
		if report, _ := r.outcome(l); report.GetStage() != pb.LeaseReport_STAGE_FAILED || !strings.Contains(report.GetError(), "sent nothing") {
			t.Errorf("the lease ended as %v", report)
		}
		r.relay.answer(nil)
		r.expectComputed(l)
	})
}

func TestPeersAreServedAndBadMessagesRefused(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		l := r.begin()
		conn, want := r.connect("worker:7421"), r.cut(r.expectComputed(l).Range)
		for _, c := range []struct {
			message any
			want    codes.Code
		}{
			{wrapperspb.Bytes(make([]byte, 5<<20)), codes.ResourceExhausted},
			{&pb.FetchRequest{SearchId: "other", Range: rpc.PutRange(want.Range)}, codes.FailedPrecondition},
			{&pb.FetchRequest{SearchId: searchID, Range: rpc.PutRange(r.ranksOf(30))}, codes.OutOfRange},
			{&pb.FetchRequest{SearchId: searchID, Range: &pb.Range{Lo: want.Lo, Hi: want.Hi - 1}}, codes.OutOfRange},
		} {
			if err := conn.Invoke(t.Context(), pb.Segments_Fetch_FullMethodName, c.message, &pb.FetchResponse{}); status.Code(err) != c.want {
				t.Errorf("got %v, want %v", err, c.want)
			}
		}
		response := &pb.FetchResponse{}
		must(t, conn.Invoke(t.Context(), pb.Segments_Fetch_FullMethodName, &pb.FetchRequest{SearchId: searchID, Range: rpc.PutRange(want.Range)}, response))
		if !slices.Equal(response.GetPiece().GetData(), want.Encoded()) {
			t.Errorf("it served %v", response)
		}
	})
}

func TestADrainDoesNotWaitForASourceThatNeverComes(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		l := r.begin()
		r.relay.answer(neverAnswer)
		r.grant(l)
		synctest.Wait()
		began := time.Now()
		r.drain()
		if report, _ := r.outcome(l); report.GetStage() != pb.LeaseReport_STAGE_RETURNED || time.Since(began) >= peerIdle {
			t.Errorf("the lease ended as %v, after %v", report, time.Since(began))
		}
	})
}

func neverAnswer(_ *pb.FetchRequest, stream pb.Segments_FetchServer) error {
	<-stream.Context().Done()
	return stream.Context().Err()
}

func TestADisputeIsBroughtToTheNextCoordinator(t *testing.T) {
	const dispute = "a and b disagree"
	withRig(t, func(t *testing.T, r *rig) {
		r.begin().end <- status.Error(codes.DataLoss, dispute)
		expectError(t, r.wait(), dispute)
		r.config.Listener = nil
		r.start()
		if next, _ := r.joined(); next.hello.GetDispute() != dispute {
			t.Errorf("it came back as %v", next.hello)
		}
	})
}
