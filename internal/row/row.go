// Package row writes the lines of a native trace, for the recorder and the simulator alike.
package row

import (
	"bytes"
	"strconv"
	"time"
)

// The first line of a plain trace and of a recording.
const (
	PlainHeader = "arrival,duration\n"
	Header      = "arrival,duration,wait,outcome,concurrency\n"
)

// AppendPlain appends one line of the kind that follows [PlainHeader].
func AppendPlain(b []byte, arrival, duration time.Duration) []byte {
	return append(appendTimes(b, arrival, duration), '\n')
}

// Append appends one line of the kind that follows [Header].
func Append(b []byte, arrival, duration, wait time.Duration, outcome string, concurrency int) []byte {
	b = appendTimes(b, arrival, duration)
	b = appendSeconds(append(b, ','), wait)
	b = append(append(b, ','), outcome...)
	b = strconv.AppendInt(append(b, ','), int64(concurrency), 10)
	return append(b, '\n')
}

func appendTimes(b []byte, arrival, duration time.Duration) []byte {
	return appendSeconds(append(appendSeconds(b, arrival), ','), duration)
}

// appendSeconds works in integers because a float64 cannot hold an epoch time to the nanosecond.
func appendSeconds(b []byte, d time.Duration) []byte {
	if d < 0 {
		b, d = append(b, '-'), d.Abs()
	}
	b = strconv.AppendInt(b, int64(d/time.Second), 10)
	if d%time.Second == 0 {
		return b
	}
	// The added second keeps the fraction's leading zeros, and its digit makes way for the point.
	point := len(b)
	b = strconv.AppendInt(b, int64(time.Second+d%time.Second), 10)
	b[point] = '.'
	return bytes.TrimRight(b, "0")
}
