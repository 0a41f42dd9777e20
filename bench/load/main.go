// Load sends requests to a server on this machine from many clients, and prints what came of them as JSON.
// It is for bench/serving.py, and takes little time of its own, since it shares the cores with the server.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"
)

// workload is what a file describes. Each body is sent to the path in turn.
type workload struct {
	Path    string
	Headers map[string]string
	Bodies  [][]byte
}

// tally has a time for each request that was answered, and for each that was refused.
type tally struct {
	answered, refused []time.Duration
	differing         int
}

func main() {
	port := flag.Int("port", 8000, "the server's port on 127.0.0.1")
	clients := flag.Int("clients", 64, "the clients, each with one request at a time")
	seconds := flag.Float64("seconds", 5, "how long they go on")
	rate := flag.Float64("rate", 0, "the requests in a second from all clients; 0 sends each when the last is answered")
	flag.Parse()
	var w workload
	text, err := os.ReadFile(flag.Arg(0))
	if err = cmp.Or(err, json.Unmarshal(text, &w)); err != nil {
		log.Fatal(err)
	}
	connect := dialer(fmt.Sprint("127.0.0.1:", *port), w)
	alone, send := make([][]byte, len(w.Bodies)), connect()
	for i := range alone {
		status, answer := send(i)
		if status != http.StatusOK {
			log.Fatalf("status %d: %s", status, answer)
		}
		alone[i] = answer
	}
	var period time.Duration
	if *rate > 0 {
		period = time.Duration(float64(*clients) / *rate * float64(time.Second))
	}
	senders := make([]sender, *clients)
	for i := range senders {
		senders[i] = connect()
	}
	tallies, start := make([]tally, *clients), time.Now()
	end := start.Add(time.Duration(*seconds * float64(time.Second)))
	var group sync.WaitGroup
	for i, send := range senders {
		group.Go(func() {
			next := start.Add(period * time.Duration(i) / time.Duration(*clients))
			for n := i; time.Now().Before(end) && next.Before(end); n, next = n+1, next.Add(period) {
				time.Sleep(time.Until(next))
				tallies[i].exchange(send, n%len(alone), alone[n%len(alone)])
			}
		})
	}
	group.Wait()
	report(tallies, time.Since(start), alone)
}

func (t *tally) exchange(send sender, body int, alone []byte) {
	start := time.Now()
	switch status, answer := send(body); status {
	case http.StatusOK:
		t.answered = append(t.answered, time.Since(start))
		if !bytes.Equal(answer, alone) {
			t.differing++
		}
	case http.StatusTooManyRequests:
		t.refused = append(t.refused, time.Since(start))
	default:
		log.Fatalf("status %d: %s", status, answer)
	}
}

func report(tallies []tally, took time.Duration, alone [][]byte) {
	var all tally
	for _, t := range tallies {
		all = tally{append(all.answered, t.answered...), append(all.refused, t.refused...), all.differing + t.differing}
	}
	figures := map[string]any{"differing": all.differing, "alone": alone}
	for name, times := range map[string][]time.Duration{"answered": all.answered, "refused": all.refused} {
		slices.Sort(times)
		figures[name] = float64(len(times)) / took.Seconds()
		if len(times) > 0 {
			figures[name+"_p50"], figures[name+"_p99"] = times[len(times)/2], times[len(times)*99/100]
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(figures); err != nil {
		log.Fatal(err)
	}
}
