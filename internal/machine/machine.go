// Package machine tells what this process may use: memory, disk and processor time.
package machine

import (
	"math"
	"path/filepath"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"
)

// Unknown stands for an amount that the system does not tell. Nothing exceeds it.
const Unknown = math.MaxInt64

// AvailableMemory returns the bytes of memory that are free for this process.
func AvailableMemory() uint64 {
	bytes, _ := MemoryLimit()
	return bytes
}

// MemoryLimit is AvailableMemory, with the cause if that is not the machine's size.
func MemoryLimit() (bytes uint64, cause string) {
	bytes = Unknown
	if stat, err := mem.VirtualMemory(); err == nil {
		bytes = stat.Available
	}
	for limit, room := range roomByLimit() {
		if room < bytes {
			bytes, cause = room, limit
		}
	}
	return bytes, cause
}

// FreeDisk returns the bytes free where dir is, or would be made.
func FreeDisk(dir string) uint64 {
	dir, err := filepath.Abs(dir)
	for err == nil {
		if usage, err := disk.Usage(dir); err == nil && usage.Total > 0 {
			return usage.Free
		}
		if dir == filepath.Dir(dir) {
			break
		}
		dir = filepath.Dir(dir)
	}
	return Unknown
}
