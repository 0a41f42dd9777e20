package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

func serve(t *testing.T) (post func(body string) (status int, answer string)) {
	c, err := newClassifier(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	return func(body string) (int, string) {
		r, err := server.Client().Post(server.URL, "application/json", strings.NewReader(body))
		if err != nil {
			return 0, err.Error()
		}
		defer r.Body.Close()
		answer, err := io.ReadAll(r.Body)
		if err != nil {
			return 0, err.Error()
		}
		return r.StatusCode, string(answer)
	}
}

func TestConcurrentRequestsGetTheArmOfEachPoint(t *testing.T) {
	post := serve(t)
	var requests sync.WaitGroup
	for arm := range 3 {
		requests.Go(func() {
			// Each request has a batch of another size, along the middle of one arm.
			var points []string
			for _, radius := range []float64{0.4, 0.6, 0.8}[:arm+1] {
				sin, cos := math.Sincos(float64(arm)*2*math.Pi/3 + 6*radius)
				points = append(points, fmt.Sprintf("[%g, %g]", radius*cos, radius*sin))
			}
			status, answer := post(`{"points": [` + strings.Join(points, ",") + `]}`)
			var got response
			if err := json.Unmarshal([]byte(answer), &got); err != nil || len(got.Classes) != len(points) {
				t.Errorf("%v gives status %d: %s", points, status, answer)
			}
			for i, class := range got.Classes {
				if class != int64(arm) || got.Probabilities[i][arm] < 0.5 {
					t.Errorf("%s is on arm %d, and the answer is %s", points[i], arm, answer)
				}
			}
		})
	}
	requests.Wait()
}

func TestBadRequestsAreToldWhatIsWrong(t *testing.T) {
	post := serve(t)
	for body, phrase := range map[string]string{
		`{"points": [[1, 2, 3]]}`:   "float32[batch 2]",
		`{"points": [[1, 2], [3]]}`: "ragged",
		`{"points": `:               "EOF",
	} {
		if status, answer := post(body); status != http.StatusBadRequest || !strings.Contains(answer, phrase) {
			t.Errorf("%s gives status %d: %s", body, status, answer)
		}
	}
}
