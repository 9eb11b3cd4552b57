package baseline

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/concurrency"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

const hoursInAWeek = 7 * 24

// hourOfWeek counts from Monday at 00:00.
func hourOfWeek(t time.Time) int { return (int(t.Weekday())+6)%7*24 + t.Hour() }

// cron is an [hpa] with a floor for each hour of the week, as KEDA's cron scaler gives it.
type cron struct {
	hpa
	floors floors
	lead   time.Duration // how long before its hour a floor comes into force
}

func (*cron) Name() string { return "cron" }

func (c *cron) knobs() []knob {
	return append(c.hpa.knobs(),
		timeKnob("lead", "`time` before its hour at which a floor begins", &c.lead, 0),
		newKnob("floors", "least workers from each hour of the week on, as `HOUR:N/HOUR:N`; hour 0 begins Monday", &c.floors, parseFloors,
			"a list such as 0:2/9:40/17:2, of hours from 0 to 167 in rising order, each with its workers"))
}

func (c cron) Policy(cfg controller.Config) sim.Policy {
	return checked(&c, cfg, func(p *sim.Pool) {
		c.attach(p, cfg, func() (workers int) {
			for ahead := min(c.lead, hoursInAWeek*time.Hour); ahead > 0; ahead -= time.Hour {
				workers = max(workers, c.floors[hourOfWeek(p.Date().Add(ahead))])
			}
			return max(workers, c.floors[hourOfWeek(p.Date())])
		})
	})
}

// grid crosses the floors with an autoscaler that does much of the work, some, or next to none.
func (c *cron) grid(s extent) []ladder {
	var grid []ladder
	for _, utilization := range []float64{0.9, 0.7, 0.5, 4} {
		setting := *c
		setting.utilization, setting.tick, setting.tolerance = utilization, s.interval, 0
		setting.lead = s.startDelay + s.interval
		grid = append(grid, setting.floorLadder(s))
	}
	return grid
}

func (c *cron) nearby(s extent) []ladder {
	var grid []ladder
	for _, change := range []func(*cron){
		func(c *cron) { c.utilization *= 0.85 },
		func(c *cron) { c.utilization *= 1.15 },
		func(c *cron) { c.hold /= 4 },
		func(c *cron) { c.hold = doubled(doubled(c.hold)) },
	} {
		setting := *c
		change(&setting)
		setting.utilization = roundFigure(setting.utilization)
		grid = append(grid, setting.floorLadder(s))
	}
	return grid
}

// floorLadder raises the price of a miss, and with it the floors.
func (c cron) floorLadder(s extent) ladder {
	return ladderOf(geometric(1e-6, 1e6, 1.1), func(price float64) Rival {
		rung := c
		rung.floors = s.hourlyNeed().floors(price)
		return &rung
	})
}

// floors are workers, by the hour of the week.
type floors [hoursInAWeek]int

func (f floors) String() string {
	var changes []string
	for hour, workers := range f {
		if hour == 0 || workers != f[hour-1] {
			changes = append(changes, fmt.Sprintf("%d:%d", hour, workers))
		}
	}
	return strings.Join(changes, "/")
}

func parseFloors(text string) (f floors, err error) {
	last := -1
	for change := range strings.SplitSeq(text, "/") {
		hourText, workersText, _ := strings.Cut(change, ":")
		hour, hourErr := strconv.Atoi(hourText)
		workers, workersErr := strconv.Atoi(workersText)
		if hourErr != nil || workersErr != nil || hour <= last || hour >= hoursInAWeek || workers < 0 || workers > maxCount {
			return f, errors.New("malformed")
		}
		for last = hour; hour < hoursInAWeek; hour++ {
			f[hour] = workers
		}
	}
	return f, nil
}

// hourlyNeed is what the whole trace shows of each hour of the week.
type hourlyNeed [hoursInAWeek]struct {
	hours  float64 // that are scored
	needed []int   // by a number of workers, how many tasks needed just so many to start at once
}

func measureHourlyNeed(tasks []trace.Task, model sim.Model) *hourlyNeed {
	c, start := new(hourlyNeed), cmp.Or(model.Start, simrun.DefaultStart)
	var last time.Duration
	for task, running := range concurrency.AtArrivals(tasks) {
		if last = task.Arrival; last >= model.Warmup {
			hour := &c[hourOfWeek(start.Add(last))]
			hour.needed = append(hour.needed, make([]int, max(0, running+1-len(hour.needed)))...)
			hour.needed[running]++
		}
	}
	for at := model.Warmup; at < last+time.Hour; at += time.Hour {
		c[hourOfWeek(start.Add(at))].hours++
	}
	return c
}

// floors returns the cheapest for each hour, if a task that finds no worker free costs price worker-hours.
func (c *hourlyNeed) floors(price float64) (f floors) {
	for i := range c {
		var gain, best float64
		for workers := 1; workers < len(c[i].needed); workers++ {
			if gain += price*float64(c[i].needed[workers]) - c[i].hours; gain > best {
				f[i], best = workers, gain
			}
		}
	}
	return f
}
