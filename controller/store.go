package controller

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/tidepool/tidepool/estimator"
	"github.com/tidepool/tidepool/internal/outfile"
)

const (
	// A saved state is this line, with the version and the checksum of the rest, and then a [savedState] in JSON.
	stateHeader  = stateName + " %d %08x\n"
	stateName    = "tidepool-state"
	stateVersion = 1
	// largestState, in bytes, is several times the most that is ever saved.
	largestState = 1 << 20

	// staleAfter is the age at which not even a weekly schedule is worth trusting.
	staleAfter = 5 * 7 * 24 * time.Hour
	// clockError is how far in the future a state may seem to have been saved.
	clockError = 24 * time.Hour
	// saveEvery is how much learning a crash may lose.
	saveEvery = 5 * time.Minute
)

// A Store keeps what one pool has learnt, across restarts. [File] returns one.
// Making a pool waits for Load, and closing it for Save, so each needs a timeout of its own.
type Store interface {
	// Load returns what was last saved, or nothing if there is none.
	Load() ([]byte, error)
	// Save replaces it. The data is under 256 KB.
	Save(data []byte) error
}

// File returns a [Store] that is a file. Its directory must exist. An empty path means no store.
func File(path string) Store {
	if path == "" {
		return nil
	}
	return file(path)
}

type file string

func (f file) Load() ([]byte, error) {
	in, err := os.Open(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, outfile.Check(string(f), nil) // a wrong directory is better heard of now than at the end
	}
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(in, largestState))
	return data, errors.Join(err, in.Close())
}

func (f file) Save(data []byte) error {
	return outfile.Write(string(f), nil, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// guarded turns a store's panic into an error.
type guarded struct{ store Store }

func (g guarded) Load() (data []byte, err error) {
	defer catch(&err)
	return g.store.Load()
}

func (g guarded) Save(data []byte) (err error) {
	defer catch(&err)
	return g.store.Save(data)
}

func catch(err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("the Store panicked: %v", value)
	}
}

type savedState struct {
	Name   string          `json:"name"`
	Time   time.Time       `json:"time"`
	Learnt json.RawMessage `json:"learnt"`
}

// errForeign marks data that belongs to someone else, and so must not be saved over.
var errForeign = errors.New("it will be left as it is")

// restore takes up what the store holds. If it cannot, it says why, and the controller goes on without.
func (c *Controller) restore(now time.Time) {
	cfg := c.Config()
	data, err := guarded{cfg.Store}.Load()
	unread := err != nil
	var restored *estimator.Estimator
	if !unread && len(data) > 0 {
		restored, err = decodeState(data, cfg, now)
	}
	if err != nil {
		c.listeners.warn("tidepool: cannot restore what was learnt; starting afresh", cfg.Store, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unread = unread; restored != nil {
		restored.SetGoal(c.cfg.goal(), c.sample.State) // in case it has changed meanwhile
		c.estimator = restored
	}
}

func decodeState(data []byte, cfg Config, now time.Time) (*estimator.Estimator, error) {
	state, err := openState(data, cfg.Name)
	if err != nil {
		return nil, err
	}
	ago := now.Sub(state.Time)
	if ago > staleAfter || ago < -clockError {
		return nil, fmt.Errorf("it is stale: it dates from %s, which is not in the last five weeks", state.Time.Format(time.DateTime))
	}
	restored, err := estimator.Restore(cfg.goal(), state.Learnt, ago)
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return restored, nil
}

// openState checks that data is a whole state, of the named pool or of none.
func openState(data []byte, name string) (state savedState, err error) {
	data = bytes.Trim(data, "\x00") // as a power cut may leave
	if !bytes.HasPrefix(data, []byte(stateName)[:min(len(data), len(stateName))]) {
		return state, fmt.Errorf("it is not a state that Tidepool saved; %w", errForeign)
	}
	var version int
	var checksum uint32
	_, err = fmt.Fscanf(bytes.NewReader(data), stateHeader, &version, &checksum)
	if version > stateVersion {
		return state, fmt.Errorf("it is of version %d, and this release reads up to %d; %w", version, stateVersion, errForeign)
	}
	_, body, _ := bytes.Cut(data, []byte("\n"))
	if err != nil || checksum != crc32.ChecksumIEEE(bytes.TrimSpace(body)) {
		return state, errors.New("it is damaged: its checksum does not match")
	}
	if err := json.Unmarshal(body, &state); err != nil {
		return state, fmt.Errorf("it is damaged: %w", err)
	}
	if state.Name != "" && state.Name != name {
		return state, fmt.Errorf("it belongs to the pool %q; %w", state.Name, errForeign)
	}
	return state, nil
}

// Save writes what was learnt to [Config.Store], if there is one. [Controller.Start]
// does so every five minutes, and when it stops. It never replaces data that is not this pool's.
// If the store could not be read until now, it restores from it instead.
func (c *Controller) Save() error {
	cfg := c.Config()
	if cfg.Store == nil {
		return nil
	}
	store := guarded{cfg.Store}
	old, err := store.Load()
	if err != nil {
		return err
	}
	if _, err := openState(old, cfg.Name); errors.Is(err, errForeign) {
		return err
	}
	c.mu.Lock()
	state := savedState{Name: cfg.Name, Time: c.sample.End}
	unread := c.unread && len(old) > 0
	c.unread = unread
	state.Learnt, err = c.estimator.Save()
	c.mu.Unlock()
	if err != nil || state.Time.IsZero() { // before the first step there is nothing new
		return err
	}
	if unread { // it may hold weeks of learning
		c.restore(state.Time)
		return nil
	}
	body, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return store.Save(fmt.Appendf(nil, stateHeader+"%s\n", stateVersion, crc32.ChecksumIEEE(body), body))
}

// keepSaving saves now and then, and once more when stopped is closed.
func (c *Controller) keepSaving(stopped <-chan struct{}) {
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for running, failing := true, false; running; {
		select {
		case <-ticker.C:
		case <-stopped:
			running = false
		}
		err := c.Save()
		if err != nil && !failing {
			c.listeners.warn("tidepool: cannot save what was learnt", c.Config().Store, err)
		}
		failing = err != nil
	}
}
