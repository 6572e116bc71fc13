package scheduler

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

var (
	simulatedSide      = flag.Int("side", 24, "of the simulated cluster's board")
	simulatedBlockSize = flag.Uint64("block-size", 0, "of its plan; 0 for the coordinator's choice")
	simulatedPace      = flag.Float64("pace", 1, "its blocks' times, over the cost model's")
	simulatedCache     = flag.Int64("cache", 64<<10, "a worker's disk, in MiB")
)

// BenchmarkSimulatedCluster reports simulated figures. Its blocks cost what the cost
// model says, so they are the same on every machine.
func BenchmarkSimulatedCluster(b *testing.B) {
	box := testConfig(b, lattice.Board{Rows: *simulatedSide, Cols: *simulatedSide}, 1<<30, true).Plan.Box
	choice, err := cost.Choose(box, cost.Resources{Cluster: true, Memory: 16 << 30, BlockSize: *simulatedBlockSize})
	if err != nil {
		b.Fatal(err)
	}
	load := newWorkload(choice.Plan, choice.Seconds**simulatedPace)
	fmt.Printf("%d blocks of up to %d positions in %d layers, %v of CPU, a database of %d GiB\n",
		choice.Blocks, choice.Plan.BlockSize, choice.Plan.Layers(), load.totalTime.Round(time.Second), load.totalBytes>>30)
	for _, workers := range []int{8, 64, 256} {
		for _, placed := range []bool{true, false} {
			b.Run(fmt.Sprintf("workers=%d/placed=%v", workers, placed), func(b *testing.B) {
				machines := usualCluster(workers, 8)
				machines.cacheBytes = *simulatedCache << 20
				var c *cluster
				for b.Loop() {
					c = simulate(b, load, machines, placed)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(c.now.Seconds(), "s-safe")
				b.ReportMetric(modelOf(choice, machines, *simulatedPace).Seconds, "s-by-plan")
				b.ReportMetric(100*c.efficiency(), "%-efficient")
				b.ReportMetric(c.traffic(), "databases-fetched")
				b.ReportMetric(float64(c.fromStore)/float64(load.totalBytes), "from-store")
				b.ReportMetric(float64(c.refusals), "refusals")
			})
		}
	}
}
