package server

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	_ "github.com/go-sql-driver/mysql" // for the check that it is ready
	"github.com/stretchr/testify/require"
)

// StartMariaDB starts a server with an empty database, and returns go-sql-driver's name for that.
// The options, such as "--slow-query-log", are added to its command line.
func StartMariaDB(tb testing.TB, options ...string) (dsn string) {
	tb.Helper()
	const program = "/usr/sbin/mariadbd"
	if _, err := os.Stat(program); err != nil {
		notInstalled(tb, "mariadb-server-core")
	}
	dir, address := tb.TempDir(), FreeAddress(tb)
	host, port, err := net.SplitHostPort(address)
	require.NoError(tb, err)
	require.NoError(tb, os.Mkdir(filepath.Join(dir, "test"), 0o700)) // a database is a folder
	cmd := exec.Command(program, "--no-defaults", "--datadir="+dir, "--bind-address="+host, "--port="+port, "--socket=socket",
		"--skip-grant-tables", "--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0", "--innodb-log-file-size=8M")
	cmd.Args = append(cmd.Args, options...)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--user=root")
	}

	dsn = fmt.Sprintf("root@tcp(%s)/test", address)
	db, err := sql.Open("mysql", dsn)
	require.NoError(tb, err)
	Start(tb, cmd, db.Ping).StopWith = syscall.SIGTERM // it ignores an interrupt
	require.NoError(tb, db.Close())
	return dsn
}
