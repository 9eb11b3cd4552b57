// Package sqllibs_test runs the libraries that are built on database/sql over a wrapped PostgreSQL.
package sqllibs_test

import (
	"database/sql"
	"testing"
	"testing/fstest"

	"github.com/golang-migrate/migrate/v4"
	migratepgx "github.com/golang-migrate/migrate/v4/database/pgx/v5"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/tidepool/tidepool/bench/internal/server"
	"github.com/tidepool/tidepool/wrap"
)

type item struct {
	ID   int
	Name string
}

func TestLibrariesWork(t *testing.T) {
	url := server.StartPostgres(t).URL
	for name, use := range map[string]func(*testing.T, *sql.DB){"sqlx": useSqlx, "GORM": useGORM, "goose": useGoose, "golang-migrate": useMigrate} {
		t.Run(name, func(t *testing.T) {
			db, _, err := wrap.Open("pgx", url, wrap.Config{Max: 8, InitialLimit: 1})
			require.NoError(t, err)
			use(t, db)
			require.NoError(t, db.Close())
		})
	}
}

func useSqlx(t *testing.T, db *sql.DB) {
	t.Helper()
	x := sqlx.NewDb(db, "pgx")
	x.MustExec("CREATE TABLE sqlx (id int, name text)")
	want := []item{{1, "a"}, {2, "b"}}
	_, err := x.NamedExec("INSERT INTO sqlx (id, name) VALUES (:id, :name)", want)
	require.NoError(t, err)
	var got []item
	require.NoError(t, x.Select(&got, "SELECT * FROM sqlx ORDER BY id"))
	assert.Equal(t, want, got)
}

func useGORM(t *testing.T, db *sql.DB) {
	t.Helper()
	g, err := gorm.Open(postgres.New(postgres.Config{Conn: db}), &gorm.Config{PrepareStmt: true})
	require.NoError(t, err)
	require.NoError(t, g.AutoMigrate(new(item)))
	var callers errgroup.Group
	for range 32 {
		callers.Go(func() error { return g.Create(&item{Name: "a"}).Error })
	}
	require.NoError(t, callers.Wait())
	var count int64
	require.NoError(t, g.Model(new(item)).Count(&count).Error)
	assert.EqualValues(t, 32, count)
}

func useGoose(t *testing.T, db *sql.DB) {
	t.Helper()
	locker, err := lock.NewPostgresSessionLocker()
	require.NoError(t, err)
	files := fstest.MapFS{"1_table.sql": {Data: []byte("-- +goose Up\nCREATE TABLE goose (n int);")}}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files, goose.WithSessionLocker(locker))
	require.NoError(t, err)
	_, err = provider.Up(t.Context())
	require.NoError(t, err)
	assertTable(t, db, "goose")
}

func useMigrate(t *testing.T, db *sql.DB) {
	t.Helper()
	source, err := iofs.New(fstest.MapFS{"1_table.up.sql": {Data: []byte("CREATE TABLE migrate (n int)")}}, ".")
	require.NoError(t, err)
	target, err := migratepgx.WithInstance(db, new(migratepgx.Config)) // holds a connection from now on
	require.NoError(t, err)
	m, err := migrate.NewWithInstance("files", source, "pgx", target)
	require.NoError(t, err)
	require.NoError(t, m.Up())
	assertTable(t, db, "migrate")
	require.NoError(t, target.Close())
}

func assertTable(t *testing.T, db *sql.DB, name string) {
	t.Helper()
	_, err := db.Exec("SELECT n FROM " + name)
	assert.NoError(t, err)
}
