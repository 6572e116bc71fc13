package coordinator_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/chomp-cluster/chomp/coordinator"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

func TestWorkersAreReleasedFromAFinishedSearch(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		a, b := r.startWorker("a"), r.startWorker("b")
		r.expectSolved()
		if got, want := r.BlocksComputed(), r.config.Choice.Blocks; got != want {
			t.Errorf("%d blocks were computed, of %d", got, want)
		}
		r.close()
		must(t, errors.Join(a(), b()))
	})
}

func TestWorkersAreNotReleasedWhenTheFilesAreLost(t *testing.T) {
	for name, c := range map[string]struct {
		pattern string
		lose    func(path string) error
	}{
		"a deleted shard":  {"shard-*", os.Remove},
		"an emptied shard": {"shard-*", func(path string) error { return os.Truncate(path, 0) }},
		"a deleted log":    {"log-*", os.Remove},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
				// The loss comes after the last commit, and before the next routine check.
				p := r.join(hello("a"))
				for range r.config.Choice.Blocks {
					result := p.finishOne()
					p.handOver(result)
				}
				files, err := filepath.Glob(filepath.Join(r.path, c.pattern))
				must(t, err)
				must(t, c.lose(files[0]))

				err = r.wait()
				expectError(t, err, filepath.Base(files[0]))
				if status := r.Status(); !errors.Is(err, failure.ErrDamaged) || status.State == query.Done || len(status.Damaged) == 0 {
					t.Errorf("the search ended with %v, and its status is %+v", err, status)
				}
				r.close()
				expectCode(t, p.end(), codes.Unavailable, "stopping")
			})
		})
	}
}

func TestStopWaitsForLeasesAndTheirResults(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		p := r.join(hello("a"))
		lease, control, answered := p.nextLease(), pb.NewControlClient(r.connect()), make(chan error, 1)
		go func() {
			_, err := control.Stop(t.Context(), &pb.StopRequest{})
			answered <- err
		}()
		expectRunning := func(why string) {
			t.Helper()
			time.Sleep(time.Second)
			if status := r.Status(); status.State != query.Running || status.Waiting == "" {
				t.Errorf("although %s, the status is %+v", why, status)
			}
		}
		expectRunning("a block is being computed")
		result := p.compute(lease)
		p.report(lease, pb.LeaseReport_STAGE_DONE, result)
		expectRunning("a result is owed")
		p.handOver(result)

		if err := r.wait(); !errors.Is(err, failure.ErrInterrupted) || r.Status().State != query.Stopped {
			t.Errorf("the search ended with %v, in state %s", err, r.Status().State)
		}
		synctest.Wait()
		if len(p.leases) > 0 || len(answered) > 0 {
			t.Error("a lease was granted after Stop, or Stop returned before all was saved")
		}
		r.restart()
		must(t, <-answered)
		if err := p.end(); !errors.Is(err, errReleased) {
			t.Errorf("the worker's session ended with %v", err)
		}
		r.startWorker("b")
		r.expectSolved()
		if got, want := r.BlocksComputed(), r.config.Choice.Blocks-1; got != want {
			t.Errorf("%d blocks were computed after the stop, want %d", got, want)
		}
	})
}

func TestLingerWaitsOnlyForThoseWhoWatch(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		client, err := rpc.NewClient(t.Context(), "head", r.dial, nil)
		must(t, err)
		defer func() { must(t, client.Close()) }()
		lingers := func() time.Duration {
			began := time.Now()
			r.Linger(t.Context())
			return time.Since(began)
		}
		_, err = client.Status(t.Context())
		must(t, err)
		if got := lingers(); got != 0 {
			t.Errorf("it lingers %v for someone who asked once", got)
		}
		_, err = client.Status(rpc.Watching(t.Context()))
		must(t, err)
		time.Sleep(time.Second)
		if got := lingers(); got < 2*time.Second || got > 5*time.Second {
			t.Errorf("it lingers %v for someone who asks every second", got)
		}
		if got := lingers(); got != 0 {
			t.Errorf("it lingers %v for a watcher who has gone", got)
		}
	})
}

func TestASearchWithNoWorkerGivesUp(t *testing.T) {
	withRig(t, coordinator.Config{WaitTimeout: 20 * time.Second, StallTimeout: time.Hour}, func(t *testing.T, r *rig) {
		p := r.join(hello("a"))
		time.Sleep(30 * time.Second)
		p.leave()
		left := time.Now()
		expectError(t, r.wait(), "no worker for 20s")
		if waited := time.Since(left).Round(time.Second); waited != r.config.WaitTimeout {
			t.Errorf("it gave up %v after the last worker left", waited)
		}
	})
}
