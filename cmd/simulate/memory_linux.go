package main

import (
	"fmt"
	"math"
	"os"
	"syscall"
)

// Go asks for memory 64 MiB at a time, so it may take that much more than it needs, and has some to spare at first.
const runtimeBytes, spareBytes = 64 << 20, 8 << 20

// memoryLeft returns the bytes that the process may still take, by its own limits and its container's.
func memoryLeft() int64 {
	var mapped, resident, data, unused int64 // in pages
	usage, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(usage), &mapped, &resident, &unused, &unused, &unused, &data) // what is unknown counts as none
	left, page := int64(math.MaxInt64), int64(os.Getpagesize())
	for resource, used := range map[int]int64{syscall.RLIMIT_AS: mapped, syscall.RLIMIT_DATA: data} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) == nil && limit.Cur < math.MaxInt64 {
			left = min(left, int64(limit.Cur)-used*page)
		}
	}
	var limit int64
	container, _ := os.ReadFile("/sys/fs/cgroup/memory.max")
	if _, err := fmt.Sscan(string(container), &limit); err == nil {
		left = min(left, limit-resident*page)
	}
	return max(spareBytes, left-runtimeBytes)
}
