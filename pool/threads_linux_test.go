package pool_test

import (
	"context"
	"runtime"
	"runtime/debug"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/pool"
)

func TestAPinnedWorkerStaysOnTheThreadThatOpenedItsResource(t *testing.T) {
	p, err := pool.NewResourcePool(upTo(4),
		func(context.Context) (int, error) { return syscall.Gettid(), nil },
		func(thread int) error { assert.Equal(t, thread, syscall.Gettid()); return nil },
		pool.WithPinnedThreads())
	require.NoError(t, err)
	closeAtEnd(t, p.Pool)
	g := p.Group(t.Context())
	for range 200 {
		g.Go(func(ctx context.Context) error {
			runtime.Gosched()
			assert.Equal(t, p.Resource(ctx), syscall.Gettid())
			return nil
		})
	}
	require.NoError(t, g.Wait())
}

func TestPinnedPoolsMustFitTheThreadLimitTogether(t *testing.T) {
	defer debug.SetMaxThreads(debug.SetMaxThreads(300 + runtime.GOMAXPROCS(0)))
	_, err := pool.New(upTo(300), pool.WithPinnedThreads())
	require.ErrorContains(t, err, "Max is 300, but there is room for 268 pinned threads")

	first := newPool(t, upTo(200), pool.WithPinnedThreads())
	require.ErrorContains(t, first.SetBounds(0, 300), "debug.SetMaxThreads")
	assert.Equal(t, 200, first.Stats().Max)
	_, err = pool.New(upTo(200), pool.WithPinnedThreads())
	require.ErrorContains(t, err, "room for 68")

	require.NoError(t, first.Close(within(t, time.Minute)))
	newPool(t, upTo(200), pool.WithPinnedThreads())
}

func TestTheLimitsOfTheProcessOwnCgroupAreRead(t *testing.T) {
	assert.Equal(t,
		[]string{"/sys/fs/cgroup/system.slice/mail.service/pids.max", "/sys/fs/cgroup/system.slice/pids.max", "/sys/fs/cgroup/pids.max"},
		pool.CgroupLimits("0::/system.slice/mail.service\n"))
	assert.Equal(t,
		[]string{"/sys/fs/cgroup/pids/mail/pids.max", "/sys/fs/cgroup/pids/pids.max"},
		pool.CgroupLimits("9:memory:/mail\n8:pids:/mail\n"))
}
