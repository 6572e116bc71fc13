package machine

import (
	"path/filepath"
	"testing"
)

func TestFreeDiskLooksAboveAMissingDirectory(t *testing.T) {
	if free := FreeDisk(filepath.Join(t.TempDir(), "not", "yet")); free == 0 || free == Unknown {
		t.Errorf("got %d", free)
	}
}
