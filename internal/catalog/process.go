package catalog

import (
	"os"
	"path/filepath"

	"github.com/chomp-cluster/chomp/internal/place"
)

// A process is one that can be told alive or dead on its own machine.
type process struct {
	Host string `json:"host"`
	// Namespace tells apart two containers of one host name, which number their processes anew.
	Namespace string `json:"namespace,omitempty"`
	PID       int    `json:"pid"`
	// Start tells it from a later process with the same number.
	Start  string `json:"start,omitempty"`
	Home   string `json:"home"`
	Socket string `json:"socket,omitempty"`
}

// Hostname returns this machine's name. An empty one still differs from another machine's.
func Hostname() string {
	name, _ := os.Hostname()
	return name
}

func namespace() string {
	link, _ := os.Readlink("/proc/self/ns/pid") // only Linux has any
	return link
}

func thisProcess(home, socket string) process {
	start, _ := startOf(os.Getpid())
	if place.IsRemote(home) {
		home = ""
	} else if absolute, err := filepath.Abs(home); err == nil {
		home = absolute
	}
	return process{Host: Hostname(), Namespace: namespace(), PID: os.Getpid(), Start: start, Home: home, Socket: socket}
}

func (p process) isHere() bool { return p.Host == Hostname() && p.Namespace == namespace() }

// runs is for a process that isHere.
func (p process) runs() bool {
	if p.PID < 1 {
		return false
	}
	start, ended := startOf(p.PID)
	reused := start != "" && start != p.Start
	return !ended && !reused
}
