package wrap

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tidepool/tidepool/internal/core"
)

func TestASessionPassesOverItsOwnConnectionIfThatIsSurplus(t *testing.T) {
	p := &connPool{max: 10, limit: 3, all: map[*conn]struct{}{}}
	for range p.max {
		c := &conn{owner: new(session)}
		p.all[c], p.idle = struct{}{}, append(p.idle, c)
	}
	assert.Equal(t, 7, p.pickIdleLocked(p.idle[7].owner))
	assert.Equal(t, 9, p.pickIdleLocked(p.idle[6].owner), "the most recently used")

	p.max = core.Unlimited
	assert.Equal(t, 0, p.pickIdleLocked(p.idle[0].owner), "while observing")
}
