//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"testing"
)

func formatFixture(t *testing.T, format int, name string) string {
	t.Helper()
	return copyOf(t, filepath.Join("..", "..", "store", "testdata", fmt.Sprint("format-", format), name))
}

func TestDatabasesOfEveryFormatOpenWhole(t *testing.T) {
	// The next format is that of shapes, which have a test of their own.
	for format := 1; format <= 2; format++ {
		// fixture returns what readers name, and the database and flags that a search needs.
		fixture := func(t *testing.T, name string) (readable, db string, flags []string) {
			readable = formatFixture(t, format, name)
			if format == 2 {
				return readable, formatFixture(t, format, name+"-db"), []string{"--store", readable}
			}
			return readable, readable, nil
		}
		t.Run(fmt.Sprint(format, " finished"), func(t *testing.T) {
			t.Parallel()
			readable, db, flags := fixture(t, "finished")
			run(t, "verify", "--full", "--db", readable).expect(t, 0)
			if got := solveKnown(t, "8x10", db, flags...); got.BlocksComputed != 0 {
				t.Errorf("computed %d blocks", got.BlocksComputed)
			}
			run(t, append([]string{"solve", "8x13", "--db", db}, flags...)...).expect(t, 0, "going on with")
			solveKnown(t, "6x13", db)
		})
		t.Run(fmt.Sprint(format, " half-finished"), func(t *testing.T) {
			t.Parallel()
			readable, db, flags := fixture(t, "half-finished")
			before := halfDone(t, readable)
			if got := solveKnown(t, "8x10", db, append(flags, "--block-size", "300")...); got.BlocksComputed != before.Blocks-before.BlocksDone {
				t.Errorf("computed %d blocks, with %d of %d done", got.BlocksComputed, before.BlocksDone, before.Blocks)
			}
		})
	}
}

func TestResultsThatAReleasedWorkerHeldAreCollected(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	start(t, "worker", "--join", address, "--data", formatFixture(t, 1, "worker"))
	if got := knownResult(t, run(t, "coordinator", "6x13", "--db", formatFixture(t, 1, "uncollected"), "--listen", address, "--json")); got.BlocksComputed != 0 {
		t.Errorf("computed %d blocks", got.BlocksComputed)
	}
}
