package pool

import (
	"math"
	"os"
	"path"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidepool/tidepool/internal/core"
)

// spareThreads are left, besides one a processor, for the runtime's own threads
// and for goroutines in system calls.
const spareThreads = 32

// pinnedThreads is the sum of the Max of every open pool with pinned workers.
// They draw on one limit, and a Go program that passes it crashes.
var pinnedThreads struct {
	sync.Mutex
	reserved int
}

// reserveThreadsLocked raises the pool's reservation to n. It never lowers it,
// since workers above a lowered Max live on until their tasks end.
func (p *Pool) reserveThreadsLocked(n int) error {
	if !p.pinned || n <= p.threads {
		return nil
	}
	pinnedThreads.Lock()
	defer pinnedThreads.Unlock()
	limit, source := threadLimit()
	others := pinnedThreads.reserved - p.threads
	if room := limit - others - runtime.GOMAXPROCS(0) - spareThreads; n > room {
		return core.Invalid("Max is %d, but there is room for %d pinned threads under the limit of %d from %s; lower Max or raise that limit",
			n, max(0, room), limit, source)
	}
	pinnedThreads.reserved, p.threads = others+n, n
	return nil
}

func (p *Pool) releaseThreadsLocked() {
	pinnedThreads.Lock()
	defer pinnedThreads.Unlock()
	pinnedThreads.reserved -= p.threads
	p.threads = 0
}

// threadLimit returns the lowest limit on this process's threads, and what sets it.
func threadLimit() (limit int, source string) {
	limit, source = debug.SetMaxThreads(math.MaxInt32), "debug.SetMaxThreads" // the only way to read it
	debug.SetMaxThreads(limit)

	// A file that is missing, as on any system but Linux, or that says "max", sets no limit.
	number := regexp.MustCompile(`(?m)^(?:Max processes +)?(\d+)`)
	cgroups, _ := os.ReadFile("/proc/self/cgroup")
	for _, file := range append(cgroupLimits(string(cgroups)), "/proc/self/limits", "/proc/sys/kernel/threads-max") {
		text, _ := os.ReadFile(file)
		if match := number.FindSubmatch(text); match != nil {
			if n, err := strconv.Atoi(string(match[1])); err == nil && n < limit {
				limit, source = n, file
			}
		}
	}
	return limit, source
}

// cgroupLimits returns the files that may limit threads, given the text of /proc/self/cgroup:
// that of the process's own group, where systemd puts TasksMax, and of each group above it.
func cgroupLimits(cgroups string) (files []string) {
	for line := range strings.Lines(cgroups) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		if controllers != "" && !slices.Contains(strings.Split(controllers, ","), "pids") { // version 2 names none
			continue
		}
		for dir := path.Join("/", group); ; dir = path.Dir(dir) {
			if files = append(files, path.Join("/sys/fs/cgroup", controllers, dir, "pids.max")); dir == "/" {
				break
			}
		}
	}
	return files
}
