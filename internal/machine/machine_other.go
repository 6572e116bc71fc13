//go:build !linux

package machine

func roomByLimit() map[string]uint64 { return nil }
