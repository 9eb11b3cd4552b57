package stock_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/stock"
	"github.com/tidepool/tidepool/window"
)

const quick, slow = time.Millisecond, 150 * time.Millisecond

// A pool does at once what its stock says.
type pool struct {
	stock     stock.Stock
	plainIdle int
	connect   time.Duration
	window.Reading
}

// run returns how many connections are open after d.
func (p *pool) run(d time.Duration, demand, limit int) int {
	size := controller.Size{Max: 50, Limit: limit, PeakDemand: demand, StartDelay: p.connect}
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(time.Second) {
		ahead, keep := p.stock.Plan(time.Now(), size, p.Reading, p.plainIdle)
		p.Workers = max(min(p.Workers, keep), ahead, min(demand, limit))
	}
	return p.Workers
}

func TestIdleConnections(t *testing.T) {
	for name, c := range map[string]struct {
		connect, keptFor time.Duration
		plainIdle, left  int
	}{
		"stay if the plain pool keeps them": {quick, time.Hour, 50, 40},
		"go soon if connects are quick":     {quick, 10 * time.Second, 2, 2},
		"go later if they are slow":         {slow, 4 * time.Minute, 2, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := pool{connect: c.connect, plainIdle: c.plainIdle}
			p.run(time.Second, 40, 50)
			assert.Equal(t, 40, p.run(c.keptFor, 0, 50), name)
			assert.Equal(t, c.left, p.run(2*c.keptFor, 0, 50), name)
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
