package scheduler

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// BenchmarkLossOfAWorker takes a finished search of a million blocks, without
// collection, through a restart and then the loss of one worker. The coordinator
// holds its lock for each call, so the longest one is what matters.
func BenchmarkLossOfAWorker(b *testing.B) {
	config := testConfig(b, lattice.Board{Rows: 24, Cols: 24}, 40_000_000, false)
	for _, workers := range []int{8, 64} {
		b.Run(fmt.Sprint("workers=", workers), func(b *testing.B) {
			var held []segment.Info
			random := rand.New(rand.NewPCG(8, 8))
			for block := range config.Plan.BlocksIn(config.Plan.Ranks()) {
				held = append(held, result(config.Plan.BlockRanks(block), fmt.Sprint(random.IntN(workers))))
			}
			config.Expected = nil
			for i := range workers {
				config.Expected = append(config.Expected, Identity{Dir: fmt.Sprint(i), Threads: 8})
			}
			for b.Loop() {
				began := time.Now()
				s := New(config, nil)
				b.ReportMetric(time.Since(began).Seconds(), "s-restart")
				for i := 1; i < workers; i++ {
					s.Join(Identity{Dir: fmt.Sprint(i), Threads: 8})
				}
				for _, info := range held {
					s.Hold(info.Producer, info, false)
				}
				for i := 1; i < workers; i++ {
					s.Ready(fmt.Sprint(i))
				}
				recoverFromLoss(b, s)
			}
		})
	}
}

// recoverFromLoss lets the absent worker's time run out, and redoes its blocks.
func recoverFromLoss(b *testing.B, s *Scheduler) {
	s.WorkerTimeout = 2 * s.RejoinWait // the others are not lost with it
	lost, began := len(s.workers["0"].held), time.Now()
	s.Tick(s.RejoinWait)
	orders := s.Dispatch().Orders
	b.ReportMetric(time.Since(began).Seconds(), "s-loss")
	var longest time.Duration
	for len(orders) > 0 || s.parks >= parksPerDispatch {
		order, start := &Order{}, time.Now()
		if len(orders) > 0 {
			order, orders = orders[0], orders[1:]
		}
		for _, l := range order.Leases {
			s.Hold(order.Dir, result(l.Outputs[0], order.Dir), false)
			s.Report(order.Dir, Report{ID: l.ID, Stage: Finished})
		}
		orders = append(orders, s.Dispatch().Orders...)
		longest = max(longest, time.Since(start))
	}
	if redone := s.Progress().BlocksComputed; !s.Done() || redone != uint64(lost) {
		b.Fatalf("%d blocks were lost and %d redone; done: %v", lost, redone, s.Done())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(lost), "blocks-lost")
	b.ReportMetric(longest.Seconds(), "s-longest-after")
	b.ReportMetric(time.Since(began).Seconds(), "s-all-redone")
}
