package catalog

import (
	"os"
	"os/exec"
	"testing"
)

func TestAProcessRunsOnlyUntilItEndsOrItsNumberIsReused(t *testing.T) {
	own := thisProcess(t.Name(), "")
	if !own.runs() {
		t.Errorf("%+v is taken for dead", own)
	}
	if own.Start != "" { // macOS does not tell
		earlier := own
		earlier.Start = "1" + own.Start
		if earlier.runs() {
			t.Errorf("%+v is taken for %+v", earlier, own)
		}
	}

	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^$")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	ended := process{PID: child.Process.Pid}
	ended.Start, _ = startOf(ended.PID)
	if err := child.Wait(); err != nil {
		t.Fatal(err)
	}
	if ended.runs() {
		t.Errorf("%+v is taken for alive", ended)
	}
}
