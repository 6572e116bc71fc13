//go:build unix

package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// startOf returns a process's start in ticks since boot, if the system tells, and whether
// it has ended, even if nobody has waited for it.
func startOf(pid int) (start string, ended bool) {
	if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return "", true
	}
	const stateField, startField = 0, 19 // after the name, in proc_pid_stat(5)
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startField {
		return "", false
	}
	return fields[startField], fields[stateField] == "Z"
}
