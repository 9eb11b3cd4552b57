package core

import "time"

const (
	// firstPause is short enough that a single refused connection goes unnoticed.
	firstPause = 50 * time.Millisecond
	// LongestPause bounds how long it takes to notice that an outage is over.
	LongestPause = 5 * time.Second
)

// A Backoff paces attempts to get a worker or a connection after one has failed: each
// pause is twice the last. Its zero value has seen no failure.
type Backoff struct {
	Pause time.Duration
	Until time.Time
	began time.Time // the first pause
}

// Failing reports whether an attempt has failed since the Backoff was last zeroed.
func (b *Backoff) Failing() bool { return b.Pause > 0 }

// Next begins the next pause, and reports true, unless one is still going on.
func (b *Backoff) Next() bool { return b.begin(2 * b.Pause) }

// NextByAge is [Backoff.Next] with a pause of an eighth of the time that attempts have been failing. That
// suits those for which work waits: with doubling, a few failures in a row by chance would cost seconds.
func (b *Backoff) NextByAge() bool {
	if !b.Failing() {
		b.began = time.Now()
	}
	return b.begin(time.Since(b.began) / 8)
}

func (b *Backoff) begin(pause time.Duration) bool {
	now := time.Now()
	if now.Before(b.Until) {
		return false
	}
	b.Pause = min(max(firstPause, pause), LongestPause)
	b.Until = now.Add(b.Pause)
	return true
}
