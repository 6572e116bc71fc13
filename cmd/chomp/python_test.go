package main

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/known"
)

func TestAPublishedCopyCanBeCheckedWithItsOwnReader(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("it needs python3")
	}
	pointsToStore := solved(t, "8x10", "--store", newPath(t))
	published := filepath.Join(t.TempDir(), `it's "a" $(b)`)
	run(t, "publish", "--db", formatFixture(t, 1, "finished"), "--to", published).expect(t, 0)
	for _, db := range []string{published, pointsToStore} {
		ask := exec.Command("python3", filepath.Join(published, "ask.py"), db, "5,5,3", "2,2", "--digest")
		launch(t, ask).wait().expect(t, 0, "[5, 5, 3] P []\n[2, 2] N [(2, 2)]\n", known.Totals(8, 10).Digest)
	}
}
