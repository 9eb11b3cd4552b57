package stock_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/window"
	"github.com/tidepool/tidepool/wrap/internal/stock"
)

const quick, slow = time.Millisecond, 150 * time.Millisecond

// A pool does at once what its stock says.
type pool struct {
	stock     stock.Stock
	connect   time.Duration
	plainIdle int
	window.Reading
}

// run returns how many connections are open after d.
func (p *pool) run(d time.Duration, demand, limit int) int {
	size := controller.Size{Max: 50, Limit: limit, PeakDemand: demand, StartDelay: p.connect, TargetWait: 10 * time.Millisecond}
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(time.Second) {
		ahead, keep := p.stock.Plan(size, p.Reading, p.plainIdle)
		p.Workers = max(min(p.Workers, keep), ahead, min(demand, limit))
	}
	return p.Workers
}

func TestIdleConnections(t *testing.T) {
	for name, c := range map[string]struct {
		connect         time.Duration
		plainIdle       int
		rejections      uint64
		keptFor         time.Duration
		leftAfterAnHour int
	}{
		"go soon if connects are quick":             {quick, 50, 0, 10 * time.Second, 1},
		"stay as on the plain pool if they are not": {slow, 50, 0, time.Hour, 40},
		"or if callers have given up":               {quick, 50, 1, time.Hour, 40},
		"outlast the plain pool's for a while":      {slow, 2, 0, 4 * time.Minute, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := pool{connect: c.connect, plainIdle: c.plainIdle}
			p.Rejections = c.rejections
			p.run(time.Second, 40, 50)
			assert.Equal(t, 40, p.run(c.keptFor, 0, 50), name)
			assert.Equal(t, c.leftAfterAnHour, p.run(time.Hour, 0, 50), name)
		})
	}
}

func TestWhatALimitClosedIsOpenedAgainWhenItLifts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := pool{connect: slow, plainIdle: 50}
		p.run(time.Second, 40, 50)
		assert.Equal(t, 8, p.run(5*time.Second, 40, 8))
		assert.Equal(t, 40, p.run(5*time.Second, 0, 50))

		p.Workers = 0
		assert.Zero(t, p.run(time.Minute, 0, 50), "but not what the user's settings closed")
	})
}
