package machine

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/cgroups"

	"github.com/chomp-cluster/chomp/internal/chomptest"
)

func TestTheRoomInCgroupsIsThatOfTheTightestAncestor(t *testing.T) {
	cgroups.TestMode = true
	root := t.TempDir()
	for name, text := range map[string]string{
		"v2": "0::/job/step\n", "job/step/memory.max": "max\n", "job/memory.max": "4096\n", "memory.max": "8192\n",
		"job/memory.stat": "anon 36\nfile 3000\nshmem 60\n", "high": "0::/job/soft\n", "job/soft/memory.high": "2048\n",
		"v1": "3:cpu:/job\n4:memory:/job\n", "memory/job/memory.limit_in_bytes": "1024\n", "memory/job/memory.stat": "total_rss 20\ntotal_shmem 4\n",
	} {
		name = filepath.Join(root, name)
		chomptest.Must(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)))
	}
	for membership, want := range map[string]uint64{"v2": 4000, "high": 2048, "v1": 1000, "none": Unknown} {
		if got := roomUnder(filepath.Join(root, membership), root); got != want {
			t.Errorf("%s: got %d, want %d", membership, got, want)
		}
	}
}
