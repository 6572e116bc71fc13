//go:build unix

package shard

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

func openShared(path string, flag int) (*os.File, error) { return os.OpenFile(path, flag, 0o666) }

// addressesAreShort reports a ulimit -v, which Slurm passes on, and which maps count against.
var addressesAreShort = sync.OnceValue(func() bool {
	const plenty = 1 << 44
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_AS, &limit) == nil && limit.Cur < plenty
})

// mapFile returns nil where a map is not to be had.
func mapFile(file *os.File, length int) []byte {
	if addressesAreShort() {
		return nil
	}
	mapped, _ := unix.Mmap(int(file.Fd()), 0, length, unix.PROT_READ, unix.MAP_SHARED)
	return mapped
}

func unmap(mapped []byte) { _ = unix.Munmap(mapped) }
