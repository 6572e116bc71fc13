package machine

import (
	"math"
	"time"

	"github.com/chomp-cluster/chomp/internal/catalog"
)

// Version is that of this program. The command sets it.
var Version = "devel"

// A Stopwatch times one run.
type Stopwatch struct {
	started time.Time
	before  float64
}

// StartStopwatch begins a run.
func StartStopwatch() *Stopwatch { return &Stopwatch{time.Now().UTC(), CPUSeconds()} }

// Run describes the run so far, given the CPU time of its other processes.
func (s *Stopwatch) Run(elsewhere float64) catalog.Run {
	seconds := CPUSeconds() - s.before + elsewhere
	return catalog.Run{Version: Version, Started: s.started, CPUSeconds: math.Round(1000*seconds) / 1000}
}
