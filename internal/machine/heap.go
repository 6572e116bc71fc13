package machine

import (
	"os"
	"runtime/debug"
)

// Garbage is how much of it may gather between collections, in percent of the heap.
type Garbage int

const (
	// SearchGarbage suits a heap of bitsets, which take no time to scan.
	SearchGarbage Garbage = 15
	// StreamGarbage suits a process that segments stream through.
	StreamGarbage Garbage = 100
	// catalogGarbage suits a large heap of small records.
	catalogGarbage Garbage = 40
)

// SolveGarbage returns what suits a search that needs so much memory. A small one is
// allowed more, or the collector would hardly stop, and slow the kernel's writes.
func SolveGarbage(bytes uint64) Garbage {
	const slackBytes = 20 << 20
	return max(SearchGarbage, Garbage(min(100*slackBytes/max(bytes, 1), uint64(StreamGarbage))))
}

// CoordinatorGarbage returns what suits a coordinator that needs so much memory.
func CoordinatorGarbage(bytes uint64) Garbage {
	if bytes > 128<<20 {
		return catalogGarbage
	}
	return StreamGarbage
}

// LimitHeap sets the garbage collector's pace, unless $GOGC has, and makes it work
// harder as the process comes near a size.
func LimitHeap(bytes uint64, garbage Garbage) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(int(garbage))
	}
	const outsideRuntime = 4 << 20 // the program's own data, and the collector's lag
	debug.SetMemoryLimit(int64(bytes - min(bytes/2, outsideRuntime+bytes/16)))
}
