package search

import (
	"math"
	"time"

	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// Version is that of this program. The command sets it.
var Version = "devel"

// A Clock times one run.
type Clock struct {
	started time.Time
	before  float64
}

// StartClock begins a run.
func StartClock() *Clock { return &Clock{time.Now().UTC(), machine.CPUSeconds()} }

// Run describes the run so far, given the CPU time of its other processes.
func (c *Clock) Run(elsewhere float64) shard.Run {
	return shard.Run{Version: Version, Started: c.started, CPUSeconds: math.Round(1000*(machine.CPUSeconds()-c.before+elsewhere)) / 1000}
}
