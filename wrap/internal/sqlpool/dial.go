package sqlpool

import (
	"context"
	"database/sql/driver"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tidepool/tidepool/internal/core"
	"github.com/tidepool/tidepool/wrap/internal/overload"
)

const (
	// outliveBy is how long a dial goes on once no caller needs it. One that hangs must not keep its place for good.
	outliveBy = 5 * time.Second
	// retryAfter is the pause between two dials while the server has too many connections, and callers wait.
	retryAfter = 50 * time.Millisecond
	// starvedAfter is how long refused callers wait while no connection comes free.
	// Those that are open may be held for good, and an error beats a hang.
	starvedAfter = 5 * time.Second
)

// A dialer is the part of a supply that opens connections.
type dialer struct {
	ctx    context.Context // ends when the database is closed
	cancel context.CancelFunc

	dialing     int
	dialingHere int                   // those of them that are on their caller's goroutine
	awaited     []*context.CancelFunc // of those that requests count on, the oldest first
	dialTime    atomic.Int64          // of the last; needs no lock

	backoff   core.Backoff // paces dials that no caller is waiting for
	refusedAt time.Time    // when the server said that it has too many connections
	allowed   int          // how many there were then; 0 once it has given more
	servedAt  time.Time    // when a request was last answered, or the refusals began
}

// dialAheadLocked opens the connections that the plan lacks, and successors to the old ones.
func (s *supply) dialAheadLocked() {
	if !time.Now().Before(s.backoff.Until) {
		s.dialLocked(context.Background(), min(s.plan.ahead+s.old, s.plan.idle)-len(s.links)-s.dialing)
	}
}

// dialLocked starts n dials, or as many as there is room for.
func (s *supply) dialLocked(values context.Context, n int) {
	most := s.plan.most
	switch since := time.Since(s.refusedAt); {
	case s.allowed == 0, since >= starvedAfter:
	case since >= retryAfter:
		most = min(most, s.allowed+1)
	default:
		most = min(most, s.allowed)
	}
	for range min(n, most-len(s.links)-s.dialing-s.closing) {
		s.startDialLocked(values)
	}
}

// unmetLocked is how many requests there is room for, and no dial.
func (s *supply) unmetLocked() int { return min(s.requests.Len(), s.roomLocked()) - len(s.awaited) }

func (s *supply) startDialLocked(values context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(values))
	s.dialing++
	s.awaited = append(s.awaited, &cancel)
	s.inBackground(func() {
		defer cancel()
		defer context.AfterFunc(s.ctx, cancel)()
		l, err := s.connect(ctx)
		refused := s.isRefusal(err)

		s.mu.Lock()
		s.dialing--
		s.awaited = slices.DeleteFunc(s.awaited, func(other *context.CancelFunc) bool { return other == &cancel })
		if err == nil {
			s.addLocked(l)
			s.shelveLocked(l)
		} else if s.backoff.Next(); ctx.Err() == nil {
			s.dialFailedLocked(err, refused)
		}
		s.settleLocked(context.Background())
		s.mu.Unlock()
		if refused {
			s.countRefusal(ctx, err)
		}
	})
}

// abandonDialsLocked gives a deadline to those that no request needs. Later ones do not count on them, as they may be hanging.
func (s *supply) abandonDialsLocked() {
	for len(s.awaited) > s.requests.Len() {
		grace := outliveBy
		if abandoned := s.dialing - len(s.awaited); abandoned > 0 && abandoned+1 >= s.plan.most {
			grace = 0 // the next caller needs a place for a dial of its own
		}
		time.AfterFunc(grace, *s.awaited[0])
		s.awaited = slices.Delete(s.awaited, 0, 1)
	}
}

// dialHere opens a link just as database/sql would.
func (s *supply) dialHere(ctx context.Context) (*link, error) {
	s.mu.Lock()
	s.dialing++
	s.dialingHere++
	s.mu.Unlock()
	l, err := s.connect(ctx)
	if s.isRefusal(err) {
		defer s.countRefusal(ctx, err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.dialing--
	s.dialingHere--
	if err == nil {
		s.addLocked(l)
		s.out.Add(1)
	}
	s.settleLocked(context.Background())
	return l, err
}

func (s *supply) connect(ctx context.Context) (l *link, err error) {
	defer s.core.Catch(&err) // no caller could recover from a panic on a dial's goroutine
	began := time.Now()
	var conn driver.Conn
	if conn, err = s.connector.Connect(ctx); err != nil {
		if ctx.Err() == nil {
			s.core.StartFailed(err)
		}
		return nil, err
	}
	took := time.Since(began)
	s.core.Sampler.WorkerStarted(took)
	s.dialTime.Store(int64(took))
	return &link{driver: conn, supply: s, born: time.Now(), losses: s.losses.Load()}, nil
}

func (s *supply) addLocked(l *link) {
	s.links[l] = struct{}{}
	if len(s.links) > s.allowed {
		s.allowed, s.backoff = 0, core.Backoff{}
	}
}

// dialFailedLocked passes err on to a request. But if the server has too many connections, requests share those that are open.
func (s *supply) dialFailedLocked(err error, refused bool) {
	if refused {
		if time.Since(s.refusedAt) >= starvedAfter {
			s.servedAt = time.Now()
		}
		s.refusedAt = time.Now()
	}
	switch others := len(s.links) + s.dialing; {
	case others == 0, refused && time.Since(s.servedAt) >= starvedAfter:
		s.allowed = 0 // so that each later caller hears from the server at once
		s.failLocked(s.requests.Len(), err)
	case refused:
		s.allowed = others
	case s.unmetLocked() > 0:
		s.failLocked(1, err)
	}
}

func (s *supply) isRefusal(err error) bool {
	return err != nil && s.core.IsOverload(overload.Mark(err))
}

// countRefusal counts a refused dial as a task that was overloaded.
func (s *supply) countRefusal(ctx context.Context, err error) {
	var pass core.Pass
	if s.core.Enter(ctx, &pass) == nil {
		s.core.Leave(context.Background(), &pass, overload.Mark(err))
	}
}
