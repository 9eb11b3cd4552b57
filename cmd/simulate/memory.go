package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// queueBytes is the memory for each task of a run that falls behind and queues nearly all of them, as some rivals do.
const queueBytes = 120

// fitMemory lets only as many runs go at once as the memory that is left can hold. If
// that is none it says so, since Go would end the process with a page of stack traces.
func fitMemory(tasks int, left int64) error {
	need := int64(tasks) * queueBytes
	if left < need {
		return fmt.Errorf("replaying %d tasks under several policies takes about %d MB more, and the process's limit leaves %d MB: "+
			"raise the limit, or take a part with --from and --to", tasks, need/1e6, left/1e6)
	}
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), left/2)) // so that one run's queue is collected before the next grows
	if runs := left / max(1, need); runs < int64(runtime.GOMAXPROCS(0)) {
		runtime.GOMAXPROCS(int(runs))
	}
	return nil
}
