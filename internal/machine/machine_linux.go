package machine

import (
	"path"
	"syscall"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/fscommon"
	"github.com/prometheus/procfs"
)

// commitMapBytes is what bbolt may map to commit to a shard.
const commitMapBytes = 512 << 20

// roomByLimit returns the heap that fits under each limit that is set.
func roomByLimit() map[string]uint64 {
	rooms := map[string]uint64{"its container or batch job": roomUnder("/proc/self/cgroup", "/sys/fs/cgroup")}
	var taken procfs.ProcStatus
	if self, err := procfs.Self(); err == nil {
		taken, _ = self.NewStatus() // at worst, what the runtime has taken is left out
	}
	if room, isSet := roomInLimit(syscall.RLIMIT_AS, taken.VmSize); isSet {
		rooms["ulimit -v"] = heapWithin(room - min(room/2, commitMapBytes))
	}
	if room, isSet := roomInLimit(syscall.RLIMIT_DATA, taken.VmData); isSet { // maps of files do not count against it
		rooms["ulimit -d"] = heapWithin(room)
	}
	return rooms
}

// cgroupVersions name the files of versions 2 and 1. The page cache gives way, so it does
// not count as used, but for shared memory, such as a worker's data on tmpfs.
var cgroupVersions = []struct {
	controller   string
	used, limits []string
}{
	{"", []string{"anon", "shmem"}, []string{"memory.max", "memory.high"}},
	{"memory", []string{"total_rss", "total_shmem"}, []string{"memory.limit_in_bytes"}},
}

// roomUnder returns the least memory that is left in a process's control group or
// one above it, which is where Slurm sets a job's limit.
func roomUnder(membership, root string) uint64 {
	room := uint64(Unknown)
	groups, _ := cgroups.ParseCgroupFile(membership) // without it, no limit is known
	for _, version := range cgroupVersions {
		for group, more := groups[version.controller]; more; group, more = path.Dir(group), group != path.Dir(group) {
			dir := path.Join(root, version.controller, group)
			var used uint64
			for _, key := range version.used {
				bytes, _ := fscommon.GetValueByKey(dir, "memory.stat", key)
				used += bytes
			}
			for _, name := range version.limits {
				if limit, err := fscommon.GetCgroupParamUint(dir, name); err == nil {
					room = min(room, limit-min(limit, used))
				}
			}
		}
	}
	return room
}

// heapWithin allows for Go's giving no addresses back, and reusing them imperfectly.
func heapWithin(addresses uint64) uint64 { return addresses / 4 * 3 }

// roomInLimit returns what the process has not yet taken of a limit on its addresses.
func roomInLimit(resource int, taken uint64) (room uint64, isSet bool) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(resource, &limit) != nil || limit.Cur >= Unknown {
		return 0, false
	}
	room = limit.Cur - min(limit.Cur, taken)
	const runtimeGrowth = 128 << 20 // Go takes addresses up to 64 MiB at a time
	return room - min(room/2, runtimeGrowth), true
}
