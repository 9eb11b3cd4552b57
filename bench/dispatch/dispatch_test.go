//go:build unix

package main

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryContenderIsTimedUntilItsLastTaskEnds(t *testing.T) {
	var all []contender
	for _, r := range races {
		all = append(all, r.field...)
	}
	for _, c := range all {
		var ran atomic.Int64
		submit, stop := c.start(8)
		flood(func() { sleep(); ran.Add(1) })(submit, 40)
		assert.EqualValues(t, 40, ran.Load(), c.name)
		stop()
	}
}
