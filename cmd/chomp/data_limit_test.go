//go:build linux && !race

package main

import "testing"

func TestALimitOnDataIsKeptToOrNamed(t *testing.T) {
	t.Parallel()
	limited := func(args ...string) outcome {
		cmd := withLimit(command(t, args...), "-d 400000")
		cmd.Env = append(cmd.Env, "GOMAXPROCS=2")
		return launch(t, cmd).wait()
	}
	limited("grundy", "18x20").expect(t, 2, "of memory", "ulimit -d")
	knownResult(t, limited("solve", "14x14", "--json"))
}
