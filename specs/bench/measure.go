package main

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// way is one way to run a workload. A wrong output fails the benchmark.
type way struct {
	name    string
	want    string
	run     func() (outcome string, err error)
	settle  func() // if set, waits for the work that it left in the background
	workers int    // how many runs at once keep it busy
}

func (b *bench) once(w way) {
	stdout, err := w.run()
	if err == nil && stdout != w.want {
		err = fmt.Errorf("it printed %q, not %q", stdout, w.want)
	}
	if err != nil {
		b.fail(fmt.Errorf("%s: %w", w.name, err))
	}
}

func (w way) wait() {
	if w.settle != nil {
		w.settle()
	}
}

// sample is some measurements of one thing.
type sample []float64

// percentile is by nearest rank.
func (s sample) percentile(p float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(s))[int(math.Ceil(p/100*float64(len(s))))-1]
}

func (s sample) median() float64 { return s.percentile(50) }

// ratio is the median of the rounds' own ratios.
func ratio(over, under sample) float64 {
	var ratios sample
	for i := range min(len(over), len(under)) {
		ratios = append(ratios, over[i]/under[i])
	}
	return ratios.median()
}

// inTurn takes each measurement once a round, so that a change in the machine's speed meets all alike.
func (b *bench) inTurn(rounds int, measurements ...func() float64) []sample {
	samples := make([]sample, len(measurements))
	for range rounds {
		for i, measure := range measurements {
			if b.ok() {
				samples[i] = append(samples[i], measure())
			}
		}
	}
	return samples
}

// latencies times single runs on an idle machine, in milliseconds, after one that is not counted.
func (b *bench) latencies(rounds int, ways ...way) []sample {
	var measurements []func() float64
	for _, w := range ways {
		measurements = append(measurements, func() float64 {
			defer w.wait()
			start := time.Now()
			b.once(w)
			return time.Since(start).Seconds() * 1000
		})
	}
	b.inTurn(1, measurements...)
	return b.inTurn(rounds, measurements...)
}

// rate measures programs a second. Background work counts, so a full pool is no head start.
func (b *bench) rate(w way) func() float64 { return b.rateOver(b.window, w) }

// sustainedRate is for ways that manage a few programs a second, where a short round would
// mostly measure the pool's emptying and refilling.
func (b *bench) sustainedRate(w way) func() float64 { return b.rateOver(5*b.window, w) }

func (b *bench) rateOver(window time.Duration, w way) func() float64 {
	return func() float64 {
		var done atomic.Int64
		var workers sync.WaitGroup
		start := time.Now()
		for range w.workers {
			workers.Go(func() {
				for b.ok() && time.Since(start) < window {
					b.once(w)
					done.Add(1)
				}
			})
		}
		workers.Wait()
		w.wait()
		return float64(done.Load()) / time.Since(start).Seconds()
	}
}
