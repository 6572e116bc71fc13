//go:build !linux

package machine

func roomInCgroups() uint64 { return Unknown }

func roomForAddresses() uint64 { return Unknown }

func roomForData() uint64 { return Unknown }
