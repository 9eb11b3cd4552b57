package recorder_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/internal/recorder"
	"github.com/tidepool/tidepool/internal/row"
)

// A limit on the size of files cuts a write short, just as a full disk does.
func TestFullDiskLeavesOnlyWholeRows(t *testing.T) {
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	path := filepath.Join(t.TempDir(), "live.csv")
	synctest.Test(t, func(t *testing.T) {
		rec, err := recorder.Create(path, 1<<30)
		require.NoError(t, err)
		addSecond := func(n int) {
			for range n {
				rec.Add(time.Now(), row.Task{Concurrency: 1})
			}
			time.Sleep(time.Second)
			synctest.Wait()
		}
		addSecond(4000) // 76,000 bytes, which keeps the limit above whatever else the process writes
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 77_000, Max: usual.Max}))
		addSecond(100)
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
		addSecond(1)
		require.ErrorIs(t, rec.Close(), syscall.EFBIG)
		assert.EqualValues(t, 100, rec.Dropped())
	})
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, []string{"946684800,0,0,ok,1", "# dropped 100 rows that ended from 946684801 to 946684801", "946684802,0,0,ok,1", ""},
		strings.Split(string(text), "\n")[4000:])
}
