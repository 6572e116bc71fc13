package shard

import (
	"os"
	"path/filepath"
)

// openShared opens a file so that it can still be renamed and deleted, which os.Root
// allows and os.OpenFile does not.
func openShared(path string, flag int) (*os.File, error) {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer root.Close() //nolint:errcheck // only looked in
	return root.OpenFile(filepath.Base(path), flag, 0o666)
}

// A mapped file cannot change its length here, so shards are read by system calls.
func mapFile(*os.File, int) []byte { return nil }

func unmap([]byte) {}
