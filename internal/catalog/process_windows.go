package catalog

import (
	"errors"
	"strconv"

	"golang.org/x/sys/windows"
)

// startOf returns when a process was made, if this user may know, and whether it has ended.
// Windows soon gives a number to another process, and keeps an ended one while it has a handle.
func startOf(pid int) (start string, ended bool) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return "", errors.Is(err, windows.ERROR_INVALID_PARAMETER) // no process has that number
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // only looked at
	var created, unused windows.Filetime
	if windows.GetProcessTimes(handle, &created, &unused, &unused, &unused) == nil {
		start = strconv.FormatInt(created.Nanoseconds(), 10)
	}
	state, _ := windows.WaitForSingleObject(handle, 0)
	return start, state == windows.WAIT_OBJECT_0
}
