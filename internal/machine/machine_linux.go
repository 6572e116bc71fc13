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

func roomInCgroups() uint64 { return roomUnder("/proc/self/cgroup", "/sys/fs/cgroup") }

// roomUnder returns the least memory that is left in a process's control group or
// one above it, which is where Slurm sets a job's limit. The page cache gives way,
// so it does not count as used.
func roomUnder(membership, root string) uint64 {
	room := uint64(Unknown)
	groups, _ := cgroups.ParseCgroupFile(membership) // without it, no limit is known
	for _, version := range []struct {
		controller, used string
		limits           []string
	}{{"", "anon", []string{"memory.max", "memory.high"}}, {"memory", "total_rss", []string{"memory.limit_in_bytes"}}} {
		for group, more := groups[version.controller]; more; group, more = path.Dir(group), group != path.Dir(group) {
			dir := path.Join(root, version.controller, group)
			used, _ := fscommon.GetValueByKey(dir, "memory.stat", version.used)
			for _, name := range version.limits {
				if limit, err := fscommon.GetCgroupParamUint(dir, name); err == nil {
					room = min(room, limit-min(limit, used))
				}
			}
		}
	}
	return room
}

// roomForAddresses returns the heap that fits under ulimit -v, beside the map of a commit.
func roomForAddresses() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &limit) != nil || limit.Cur >= Unknown {
		return Unknown
	}
	const runtimeGrowth = 128 << 20 // Go takes addresses 64 MiB at a time
	room := limit.Cur - min(limit.Cur, runtimeGrowth)
	if self, err := procfs.Self(); err == nil {
		stat, _ := self.Stat() // at worst, what the runtime has taken is left out
		room -= min(room, uint64(stat.VirtualMemory()))
	}
	// Go gives no addresses back, and reuses them imperfectly.
	return (room - min(room/2, commitMapBytes)) / 4 * 3
}
