// Serve answers HTTP requests with a model that is built into the program: the
// classifier of spirals that the train example saves.
//
//	go run ./examples/serve &
//	curl localhost:8080/classify -d '{"points": [[0.3, -0.4]]}'
//
// The model is compiled once, and all requests share the program.
package main

//go:generate go run ../train -o model.onnx

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"net/http"
	"slices"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx"
)

//go:embed model.onnx
var model []byte

const maxRequestBytes = 1 << 20

type request struct {
	Points [][]float32 `json:"points"`
}

type response struct {
	Classes       []int64     `json:"classes"`
	Probabilities [][]float32 `json:"probabilities"`
}

type classifier struct{ program *weft.Program }

func newClassifier(ctx context.Context) (classifier, error) {
	g, err := onnx.LoadBytes(model)
	if err != nil {
		return classifier{}, err
	}
	program, err := g.Compile(ctx)
	return classifier{program}, err
}

// classify leaves checking the points to the program, which knows their shape.
func (c classifier) classify(ctx context.Context, points [][]float32) (response, error) {
	out, err := c.program.Run(ctx, weft.Values{"points": weft.From(points)})
	if err != nil {
		return response{}, err
	}
	probabilities := out["probabilities"]
	classes, err := weft.ToSlice[int64](probabilities.ArgMax(weft.Axes(1)))
	if err != nil {
		return response{}, err
	}
	flat, err := weft.ToSlice[float32](probabilities)
	return response{classes, slices.Collect(slices.Chunk(flat, probabilities.Shape()[1]))}, err
}

func (c classifier) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var in request
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&in); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// The run stops if the client goes away.
	out, err := c.classify(r.Context(), in.Points)
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		err = json.NewEncoder(w).Encode(out)
	}
	if errors.Is(err, weft.ErrShape) {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func main() {
	address := flag.String("listen", "localhost:8080", "the `address` to serve on")
	flag.Parse()
	c, err := newClassifier(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("POST /classify", c)
	server := &http.Server{Addr: *address, ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
