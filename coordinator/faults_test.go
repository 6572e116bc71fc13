package coordinator_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/chomp-cluster/chomp/coordinator"
	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/check"
	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

func expectError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an error with %q", err, text)
		}
	}
}

func (r *rig) expectOnlyTheLinkBlamed() {
	r.t.Helper()
	if !r.logged("damaged on its way") || r.logged("disagree") || r.logged("cannot supply") || r.logged("failed on") {
		r.t.Error("the log should blame the link, and nothing else")
	}
}

func TestAFlippedBitInAReportIsRefused(t *testing.T) {
	for field, flip := range map[string]func(*pb.SegmentInfo){
		"lo":       func(i *pb.SegmentInfo) { i.Range.Lo ^= 1 },
		"hi":       func(i *pb.SegmentInfo) { i.Range.Hi ^= 1 },
		"count":    func(i *pb.SegmentInfo) { i.Count ^= 1 },
		"digest":   func(i *pb.SegmentInfo) { i.Digest ^= 1 << 40 },
		"bytes":    func(i *pb.SegmentInfo) { i.Bytes ^= 2 },
		"producer": func(i *pb.SegmentInfo) { i.Producer = "c" },
	} {
		t.Run(field, func(t *testing.T) {
			for _, noCollect := range []bool{true, false} {
				withRig(t, coordinator.Config{NoCollect: noCollect}, func(t *testing.T, r *rig) {
					r.tamperOnce(func(message any) bool {
						request, _ := message.(*pb.WorkRequest)
						if len(request.GetHeld()) > 0 {
							flip(request.GetHeld()[0])
						}
						return len(request.GetHeld()) > 0
					})
					r.startWorker("a")
					r.expectSolved()
					r.expectOnlyTheLinkBlamed()
					if rows := r.workers(); len(rows) != 1 || rows["a"].BlocksComputed != r.config.Choice.Blocks {
						t.Errorf("the status has %+v", rows)
					}
				})
			}
		})
	}
}

func TestResultsForAWelcomeWithOtherRowsAreRefused(t *testing.T) {
	withRig(t, coordinator.Config{NoCollect: true}, func(t *testing.T, r *rig) {
		r.tamperOnce(func(message any) bool {
			response, _ := message.(*pb.WorkResponse)
			if response.GetWelcome() != nil {
				response.Welcome.Search = bytes.Replace(response.Welcome.Search, []byte(`"rows":8`), []byte(`"rows":9`), 1)
			}
			return response.GetWelcome() != nil
		})
		expectError(t, r.startWorker("misled")(), "welcome is malformed")
		r.startWorker("a")
		r.expectSolved()
		if blocks := r.workers()["misled"].BlocksComputed; blocks != 0 {
			t.Errorf("%d blocks of another box were taken", blocks)
		}
	})
}

func TestACorruptSegmentIsNotRelayed(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		liar := r.join(hello("liar"))
		result := liar.finishOne()
		data := slices.Clone(result.Encoded())
		data[len(data)-1] ^= 1
		expectCode(t, liar.relay(result.Range, data), codes.DataLoss, "checksum")
		if !r.logged("cannot supply") || !r.logged("checksum") || r.Status().BlocksDone != 0 {
			t.Errorf("the segment still counts, or the log does not say why not: %+v", r.Status())
		}
		liar.leave()
		r.startWorker("a")
		r.expectSolved()
	})
}

func TestASilentWorkerLosesItsSessionAtTheTimeout(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		silent := r.join(hello("silent"))
		silent.silent.Store(true)
		silent.finishOne()
		time.Sleep(coordinator.DefaultWorkerTimeout - time.Second)
		if err := silent.end(); err != nil || r.Status().BlocksDone != 1 {
			t.Fatalf("given up too soon: %v", err)
		}
		time.Sleep(2 * time.Second)
		expectCode(t, silent.end(), codes.Unavailable, "silent")
		if r.Status().BlocksDone != 0 {
			t.Error("what only it held still counts")
		}
		r.startWorker("a")
		r.expectSolved()
	})
}

// stall has a puppet sit on the first lease until another has done that block.
func (r *rig) stall() (stuck *puppet, lease *pb.Lease, other *puppet) {
	r.t.Helper()
	stuck, other = r.join(hello("stuck")), r.join(hello("other"))
	lease = stuck.nextLease()
	began := time.Now()
	stuck.report(lease, pb.LeaseReport_STAGE_RUNNING)
	other.finishOne()
	if waited := time.Since(began).Round(time.Second); waited != coordinator.DefaultStallTimeout || !r.logged("no progress") {
		r.t.Errorf("the block moved on after %v", waited)
	}
	return stuck, lease, other
}

func TestALeaseWithHeartbeatsButNoProgressMovesOn(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		stuck, lease, other := r.stall()
		stuck.report(lease, pb.LeaseReport_STAGE_DONE, stuck.compute(lease))
		must(t, r.Err())
		stuck.leave()
		other.leave()
		r.startWorker("a")
		r.expectSolved()
	})
}

func TestALateResultThatDiffersIsADispute(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		stuck, lease, other := r.stall()
		wrong := stuck.compute(lease)
		wrong.Digest++
		stuck.report(lease, pb.LeaseReport_STAGE_DONE, wrong)
		expectError(t, r.wait(), `workers "other" and "stuck" disagree`)
		r.restart()
		expectCode(t, other.end(), codes.DataLoss, "disagree")
		if got := r.Status().Disputed; !strings.Contains(got, "disagree") {
			t.Errorf("the next coordinator knows of the dispute %q", got)
		}
	})
}

func TestAFailingBlockFailsEvenAPatientSearchInSeconds(t *testing.T) {
	withRig(t, coordinator.Config{WorkerTimeout: time.Hour, StallTimeout: time.Hour}, func(t *testing.T, r *rig) {
		broken, began := r.join(hello("broken")), time.Now()
		for r.Err() == nil {
			broken.report(broken.nextLease(), pb.LeaseReport_STAGE_FAILED)
		}
		expectError(t, r.wait(), "block (0..", `worker "broken": out of cheese`)
		if took := time.Since(began); took > 15*time.Second {
			t.Errorf("it took %v", took)
		}
	})
}

func TestFetchesThatWaitForAnAbsentWorkerHoldUpNoOther(t *testing.T) {
	withRig(t, coordinator.Config{WorkerTimeout: time.Minute}, func(t *testing.T, r *rig) {
		holder := r.join(hello("holder"))
		collected, away := holder.finishOne(), holder.finishOne()
		holder.handOver(collected)
		holder.leave()
		client := pb.NewSegmentsClient(r.connect())
		fetch := func(ctx context.Context, want *segment.Segment) error {
			stream, err := client.Fetch(ctx, &pb.FetchRequest{SearchId: holder.search(), Range: rpc.PutRange(want.Range)})
			if err != nil {
				return err
			}
			response, err := stream.Recv()
			if err == nil && !slices.Equal(response.GetPiece().GetData(), want.Encoded()) {
				return io.ErrUnexpectedEOF
			}
			return err
		}
		const waiting = 40
		ended := make(chan error, waiting)
		for range waiting {
			go func() { ended <- fetch(t.Context(), away) }()
		}
		synctest.Wait()
		soon, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		must(t, fetch(soon, collected))
		if len(ended) > 0 {
			t.Fatalf("a fetch did not wait: %v", <-ended)
		}
		must(t, r.join(hello("holder"), collected, away).relay(away.Range, away.Encoded()))
		for range waiting {
			must(t, <-ended)
		}
	})
}

func TestAStalledSearchHasNoEndInSight(t *testing.T) {
	withRig(t, coordinator.Config{StallTimeout: time.Hour}, func(t *testing.T, r *rig) {
		const series = "chomp_remaining_seconds"
		if got := r.metric(series); got != "+Inf" {
			t.Errorf("with no worker, %s is %q", series, got)
		}
		p := r.join(hello("slow"))
		time.Sleep(time.Second)
		p.finishOne()
		time.Sleep(time.Second)
		if got := r.metric(series); slices.Contains([]string{"", "0", "+Inf"}, got) {
			t.Errorf("under way, %s is %q", series, got)
		}
		time.Sleep(70 * time.Second)
		if got := r.metric(series); got != "+Inf" {
			t.Errorf("after a minute without progress, %s is %q", series, got)
		}
		p.leave()
		r.startWorker("a")
		r.expectSolved()
		if got := r.metric(series); got != "0" {
			t.Errorf("at the end, %s is %q", series, got)
		}
	})
}

func TestAShardThatIsSpoiledOnItsWayIsSentAgain(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		spoiled := false
		r.tamperOnce(func(message any) bool {
			if part, _ := message.(*pb.HandOverRequest); len(part.GetData()) > 0 {
				part.Data[len(part.Data)/2] ^= 1
				spoiled = true
			}
			return spoiled
		})
		r.startWorker("a")
		r.expectSolved()
		report := chomptest.Value(check.Verify(t.Context(), r.path, check.VerifyOptions{}))
		if shards, _ := filepath.Glob(filepath.Join(r.path, "shard-*")); !spoiled || !report.OK || len(shards) != 1 {
			t.Errorf("got %v, with %v", report, shards)
		}
	})
}

func TestAShardThatTheStoreShowsLateIsWaitedFor(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		r.store = t.TempDir()
		r.restart()
		p := r.join(hello("a"))
		result := p.finishOne()
		name, content := shard.NewSealedName(), p.seal(result)
		if err := p.announceShard(name, len(content)); !errors.Is(err, failure.ErrTryAgain) {
			t.Fatalf("before the file shows: %v", err)
		}
		must(t, os.WriteFile(filepath.Join(r.store, name), content, 0o666))
		must(t, p.announceShard(name, len(content)))
		if !r.config.Results.Has(result.Info) {
			t.Error("it was not collected")
		}
	})
}

func TestWhatWorkersBringToANewDirectory(t *testing.T) {
	right, wrong := databases.Blocks(t, board, 8000, databases.NoFault), databases.Blocks(t, board, 8000, 2)
	half, lost := len(right)/2, databases.NewSearch(board, 8000)
	bring := func(r *rig, name string, search catalog.Identity, segments segment.List) (wait func() error) {
		data := r.t.TempDir()
		databases.WriteWorker(r.t, data, search, segments...)
		defer synctest.Wait()
		return r.startWorkerIn(name, data)
	}
	config := coordinator.Config{RejoinWait: 10 * time.Second}
	t.Run("is taken, of one search only", func(t *testing.T) {
		withRig(t, config, func(t *testing.T, r *rig) {
			bring(r, "a", lost, right[:half])
			time.Sleep(config.RejoinWait / 2)
			expectError(t, bring(r, "stranger", databases.NewSearch(board, 8000), right)(), "another search")
			bring(r, "b", lost, right[half:])
			r.expectSolved()
			if computed := r.BlocksComputed(); computed != 0 {
				t.Errorf("computed %d blocks", computed)
			}
		})
	})
	t.Run("is held against the rules", func(t *testing.T) {
		withRig(t, config, func(t *testing.T, r *rig) {
			bring(r, "a", lost, wrong)
			must(t, r.wait())
			if status := r.Status(); !strings.Contains(status.Disputed, "break the rules") || status.Digest != "" {
				t.Errorf("got %+v", status)
			}
		})
	})
	t.Run("is compared where it overlaps", func(t *testing.T) {
		withRig(t, config, func(t *testing.T, r *rig) {
			bring(r, "a", lost, wrong[:half])
			bring(r, "b", lost, databases.Blocks(t, board, 1<<20, databases.NoFault))
			expectError(t, r.wait(), "disagree")
		})
	})
	t.Run("is doubted if only a later one knows of a repair", func(t *testing.T) {
		withRig(t, config, func(t *testing.T, r *rig) {
			repaired := lost
			repaired.Stamp = 3
			bring(r, "a", lost, right[:half])
			bring(r, "b", repaired, right[half:])
			must(t, r.wait())
			if got := r.Status().Disputed; !strings.Contains(got, "knows of a repair") {
				t.Errorf("the dispute is %q", got)
			}
		})
	})
}
