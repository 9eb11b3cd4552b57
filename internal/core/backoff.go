package core

import "time"

const (
	// firstPause is short enough that a single refused connection goes unnoticed.
	firstPause = 50 * time.Millisecond
	// longestPause bounds how long it takes to notice that an outage is over.
	longestPause = time.Second
)

// A Backoff paces attempts to get a worker or a connection after one has failed. Each pause is an eighth of the time
// that they have been failing: with doubling, a few failures in a row by chance would cost seconds. Its zero value has seen no failure.
type Backoff struct {
	Pause time.Duration
	Until time.Time
	began time.Time // the first pause
}

// Failing reports whether an attempt has failed since the Backoff was last zeroed.
func (b *Backoff) Failing() bool { return b.Pause > 0 }

// Next begins the next pause, and reports true, unless one is still going on.
func (b *Backoff) Next() bool {
	now := time.Now()
	if now.Before(b.Until) {
		return false
	}
	if !b.Failing() {
		b.began = now
	}
	b.Pause = min(max(firstPause, now.Sub(b.began)/8), longestPause)
	b.Until = now.Add(b.Pause)
	return true
}
