package tune

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats/scalar"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/policies"
	"github.com/tidepool/tidepool/internal/ranking"
	"github.com/tidepool/tidepool/internal/scaling"
)

const (
	// headroom is a suggested Max, over the best fixed size. Twice would not carry
	// twice the traffic, since that size already spends all the late tasks that the goal allows.
	headroom = 3
	// simplicityBonus is the extra cost worth paying for settings nearer to those given.
	simplicityBonus = 0.03
)

var (
	// floors are the values of Min to try, as shares of the best fixed size.
	floors = []float64{0.25, 0.5, 0.75, 0.9, 1}
	// margins are the shares of the goal's late tasks that a stricter TargetShare allows. Each
	// tenfold step adds about the same headroom, which the last few buy for a surge that comes without warning.
	margins = []float64{0.8, 0.6, 0.3, 0.1, 0.01, 0.001}
)

// searchAdaptive tries few settings, since the controller learns the rest from the load: a
// stricter share for margin, a floor for bursts out of silence, and a lower Max against overshoot.
func (t *tuner) searchAdaptive(ctx context.Context, fixedMeets bool) error {
	base, size := t.goal, t.found.FixedSize
	suggested := t.suggestedMax()
	if t.suggestMax && fixedMeets {
		base = t.bounded(base, base.Min, suggested)
	}
	configs := append([]controller.Config{base}, t.stricter(base)...)
	for _, floor := range floors {
		configs = append(configs, t.bounded(base, max(base.Min, int(floor*float64(size))), base.Max))
	}
	configs = append(configs, t.bounded(base, base.Min, suggested))
	if ranking.Contended(t.model) {
		configs = append(configs, t.bounded(base, base.Min, size))
	}
	if err := t.tryConfigs(ctx, configs); err != nil {
		return err
	}

	// Bounds that save but just miss the goal may meet it with a margin.
	search := &t.found.Adaptive
	cheapest := slices.MinFunc(search.Tried, func(a, b *evidence.Score) int { return cmp.Compare(t.choosingCost(a), t.choosingCost(b)) })
	if cheapest.Choosing < t.goal.TargetShare {
		if err := t.tryConfigs(ctx, t.stricter(t.bounded(base, cheapest.Config.Min, cheapest.Config.Max))); err != nil {
			return err
		}
	}

	search.First = simplest(search.Tried, func(s *evidence.Score) bool { return s.Choosing >= t.goal.TargetShare }, t.choosingCost)
	if search.Best = search.First; search.Best == nil || !search.Best.Meets {
		search.Best = simplest(search.Tried, func(s *evidence.Score) bool { return s.Meets }, func(s *evidence.Score) float64 { return s.TrafficSeconds })
	}
	if search.Best == nil {
		search.Best = t.nearest(search.Tried...)
	}
	return nil
}

// suggestedMax leaves room for growth, though not past where the downstream's throughput peaks,
// nor far past the most that a recording has shown it to take.
func (t *tuner) suggestedMax() int {
	size := t.found.FixedSize
	suggested := float64(min(t.goal.Max, roundUp(float64(headroom*size), 1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)))
	if d := t.model.Downstream; d.Beta > 0 {
		suggested = min(suggested, math.Ceil(math.Sqrt(max(0, 1-d.Alpha)/d.Beta)))
	}
	if rec := t.found.Recording; rec != nil {
		suggested = min(suggested, float64(evidence.FarBeyond*rec.Peak))
	}
	return max(size, int(suggested))
}

// bounded returns cfg with other bounds, in whole replicas.
func (t *tuner) bounded(cfg controller.Config, least, most int) controller.Config {
	least, most = scaling.Bounds(controller.Config{Min: least, Max: most}, t.slots())
	cfg.Min, cfg.Max = least*t.slots(), most*t.slots()
	return cfg
}

// stricter leaves out the shares that the trace has too few tasks to tell from 100%.
func (t *tuner) stricter(cfg controller.Config) []controller.Config {
	var configs []controller.Config
	late := 1 - cfg.TargetShare
	for _, margin := range margins {
		if cfg.TargetShare = scalar.Round(1-margin*late, 9); margin*late*float64(len(t.tasks)-t.firstScored()) >= fewestLate/2 {
			configs = append(configs, cfg)
		}
	}
	return configs
}

// tryConfigs scores the configs that have not been tried yet.
func (t *tuner) tryConfigs(ctx context.Context, configs []controller.Config) error {
	search := &t.found.Adaptive
	var fresh []evidence.Setting
	for _, cfg := range configs {
		same := func(s evidence.Setting) bool {
			return s.Config.Min == cfg.Min && s.Config.Max == cfg.Max && s.Config.TargetShare == cfg.TargetShare
		}
		if !slices.ContainsFunc(fresh, same) && !slices.ContainsFunc(search.Tried, func(s *evidence.Score) bool { return same(s.Setting) }) {
			fresh = append(fresh, evidence.Setting{Rival: policies.Adaptive, Config: cfg})
		}
	}
	scores, err := t.scoreAll(ctx, t.replay, t.split, fresh...)
	search.Tried = append(search.Tried, scores...)
	return err
}

func (t *tuner) choosingCost(s *evidence.Score) float64 { return s.Blocks.Cost(t.split.choosing) }

// simplest returns the first score that passes and costs about as little as any that does, or nil.
func simplest(scores []*evidence.Score, passes func(*evidence.Score) bool, cost func(*evidence.Score) float64) *evidence.Score {
	passing := slices.DeleteFunc(slices.Clone(scores), func(s *evidence.Score) bool { return !passes(s) })
	for _, s := range passing {
		if !slices.ContainsFunc(passing, func(other *evidence.Score) bool { return cost(other)*(1+simplicityBonus) < cost(s) }) {
			return s
		}
	}
	return nil
}

func (t *tuner) nearest(scores ...*evidence.Score) *evidence.Score {
	return slices.MinFunc(scores, func(a, b *evidence.Score) int { return ranking.Compare(a.Result, b.Result, t.goal, t.model) })
}
