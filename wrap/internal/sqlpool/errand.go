package sqlpool

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"
)

// errandTime ends an errand that has found the connections taken after all.
const errandTime = 10 * time.Millisecond

// An errand is the pool's own call of [sql.DB.Conn]. It neither opens nor resets a connection.
type errandKey struct{}

var errNoneIdle = errors.New("no connection is idle")

func isErrand(ctx context.Context) bool { return ctx.Value(errandKey{}) != nil }

// takeIdle returns up to n idle connections, the most recently used first.
func (p *Pool) takeIdle(n int) (taken []*sql.Conn) {
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), errandKey{}, true), errandTime)
	defer cancel()
	for range n {
		c, err := p.DB.Conn(ctx)
		if err != nil {
			if errors.Is(err, context.DeadlineExceeded) {
				p.waits.claim() // it was no caller who gave up
				p.waits.release()
			}
			break
		}
		taken = append(taken, c)
	}
	return taken
}

// wakeWaiters follows a raise of the limit, which wakes nobody. A failure to connect
// does: database/sql then opens a connection for each waiter that there is room for.
// If one is idle instead, it went back just as a request reached the supply, and is now passed on.
func (p *Pool) wakeWaiters() {
	for _, c := range p.takeIdle(1) {
		_ = c.Close() // only puts it back
	}
}

// closeIdle closes n idle connections, but not the most recently used, as SetMaxIdleConns would.
func (p *Pool) closeIdle(n int) {
	for i, c := range p.takeIdle(n + 1) {
		if i == 0 {
			_ = c.Close() // only puts it back
		} else {
			_ = c.Raw(func(any) error { return driver.ErrBadConn }) // this closes c
		}
	}
}
