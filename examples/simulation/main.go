// Simulation finds the friction of a pendulum from its swings.
//
// Scan integrates one pendulum, Vmap lets several go from different angles, and Grad differentiates
// all their steps. Compile makes one program of that and of the optimiser's step.
//
//	go run ./examples/simulation -friction 0.4
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/optim"
)

const (
	steps, tick = 1000, 0.005 // In seconds.
	gravity     = 9.81        // Over the pendulum's length.
	updates     = 200
)

type pendulum struct{ Angle, Speed *weft.Tensor }

// swing returns the angle after each tick, of a pendulum that starts at rest.
func swing(start, friction *weft.Tensor) *weft.Tensor {
	_, angles := weft.Scan(func(p pendulum, _ *weft.Tensor) (pendulum, *weft.Tensor) {
		braking := p.Angle.Sin().Mul(gravity).Add(p.Speed.Mul(friction))
		p.Speed = p.Speed.Sub(braking.Mul(tick))
		p.Angle = p.Angle.Add(p.Speed.Mul(tick))
		return p, p.Angle
	}, pendulum{start, weft.ZerosLike(start)}, weft.Arange(0, steps, 1))
	return angles
}

// swings is swing for each of the starting angles.
func swings(starts, friction *weft.Tensor) *weft.Tensor {
	return weft.Vmap(func(start *weft.Tensor) *weft.Tensor { return swing(start, friction) })(starts)
}

// estimate returns the friction that brings simulated swings nearest to the observed ones.
func estimate(ctx context.Context, starts, observed *weft.Tensor) (float64, error) {
	type state struct {
		Friction  *weft.Tensor
		Optimizer optim.State
	}
	loss := func(friction *weft.Tensor) *weft.Tensor {
		return nn.MeanSquaredError(swings(starts, friction), observed)
	}
	adam := optim.Adam[*weft.Tensor](optim.Cosine(0.05, 0, updates))
	update := weft.Compile(func(s state) state {
		_, grad := weft.Grad(loss, s.Friction)
		s.Friction, s.Optimizer = adam.Step(s.Friction, grad, s.Optimizer)
		return s
	})
	guess := weft.From(0.0)
	s := state{guess, adam.Init(guess)}
	for range updates {
		if err := update.RunInto(ctx, s, s); err != nil {
			return 0, err
		}
	}
	return weft.Item[float64](s.Friction)
}

func main() {
	log.SetFlags(0)
	friction := flag.Float64("friction", 0.3, "the friction of the pendulum that is observed")
	flag.Parse()
	starts := weft.Linspace(0.2, 1.5, 8)
	noise := weft.RandomNormal(1, weft.Float64, 8, steps).Mul(0.05)
	found, err := estimate(context.Background(), starts, swings(starts, weft.From(*friction)).Add(noise))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("the friction is about %.3f\n", found)
}
