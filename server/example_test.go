package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/pipeline"
	"github.com/weft/weft/server"
)

func ExampleServer_Add() {
	g, err := weft.NewGraph(weft.Types{"x": weft.Shaped(weft.Float32, "n")}, func(in weft.Values) weft.Values {
		return weft.Values{"share": in["x"].Div(in["x"].Sum())}
	})
	if err != nil {
		log.Fatal(err)
	}
	s := server.New(server.Config{Logger: slog.New(slog.DiscardHandler)})
	if err := s.Add(context.Background(), &pipeline.Model{Name: "shares", Graph: g}); err != nil {
		log.Fatal(err)
	}
	local := httptest.NewServer(s)
	defer local.Close()

	response, err := http.Post(local.URL+"/v2/models/shares/infer", "application/json",
		strings.NewReader(`{"inputs": [{"name": "x", "shape": [2], "datatype": "FP32", "data": [1, 3]}]}`))
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	var answer struct{ Outputs []struct{ Data []float32 } }
	err = json.NewDecoder(response.Body).Decode(&answer)
	fmt.Println(answer.Outputs[0].Data, err)
	// Output: [0.25 0.75] <nil>
}
