package wrap

import (
	"time"

	"github.com/tidepool/tidepool/internal/core"
)

// starvedAfter is how long refused callers wait while no connection comes free.
// The ones that are open may be held for good, and an error beats a hang.
const starvedAfter = 5 * time.Second

// A refusal remembers that the server would not open another connection. While
// others are open, callers share those instead of failing, and one more is tried
// now and then. The zero value has met no refusal.
type refusal struct {
	err        error
	allowed    int // connections that were open, or opening, at the time; 0 if nobody should wait
	backoff    core.Backoff
	progressAt time.Time // when a connection last came free, or the refusals began
	giveUps    uint64    // each one fails all the callers who were refused before it
}

// room is how many connections there may be.
func (r *refusal) room() int {
	if r.allowed == 0 {
		return core.Unlimited
	}
	switch due := time.Since(r.backoff.Until); {
	case due < 0:
		return r.allowed
	case due < core.LongestPause:
		return r.allowed + 1
	default: // nobody has needed more for a while
		return core.Unlimited
	}
}

// refused notes a failure to open a connection beside others, and reports whether to wait for those.
func (r *refusal) refused(err error, others int) (wait bool) {
	now := time.Now()
	if now.Sub(r.backoff.Until) >= core.LongestPause {
		r.backoff, r.progressAt = core.Backoff{}, now
	}
	r.backoff.Next() // several refusals at once count as one
	if others == 0 || now.Sub(r.progressAt) >= starvedAfter {
		r.allowed = 0
		r.giveUps++
		return false
	}
	r.err, r.allowed = err, others
	return true
}

// accepted notes that a connection was opened, which makes this many.
func (r *refusal) accepted(open int) {
	if open > r.allowed {
		r.forget()
	}
}

// progress notes that a connection came free.
func (r *refusal) progress() {
	if r.backoff.Failing() {
		r.progressAt = time.Now()
	}
}

func (r *refusal) forget() { *r = refusal{giveUps: r.giveUps} }
