package hub

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var weights = strings.Repeat("0123456789", 20_000)

// sendHalf starts a download, and leaves it open.
func sendHalf(w http.ResponseWriter) {
	w.Header().Set("Content-Length", strconv.Itoa(len(weights)))
	_, _ = io.WriteString(w, weights[:len(weights)/2])
	_ = http.NewResponseController(w).Flush()
}

func TestAFailedDownloadLeavesNothing(t *testing.T) {
	send := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	}
	for want, serve := range map[string]http.HandlerFunc{
		"checksum":       send("x" + weights[1:]),
		"ends after":     send(weights[1:]),
		"longer":         send(weights + "x"),
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) { sendHalf(w) },
		"503":            func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"404":            http.NotFound,
		"timed out": func(w http.ResponseWriter, r *http.Request) {
			sendHalf(w)
			<-r.Context().Done()
		},
	} {
		t.Run(want, func(t *testing.T) {
			s := newServer(t, full, files{"model.onnx": weights, "small": weights})
			if want == "timed out" {
				t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.02")
			}
			s.use(func(w http.ResponseWriter, r *http.Request) bool {
				if isDownload(r) {
					serve(w, r)
				}
				return isDownload(r)
			})
			for _, name := range []string{"model.onnx", "small"} {
				o := got(fetch(t, "hf:org/name", name))
				o.fails(t, want)
				o.isAbsent(t, false)
			}
			if names := s.stored(); names != nil {
				t.Errorf("left %q", names)
			}
		})
	}
}

func TestACancelledDownloadLeavesNothing(t *testing.T) {
	s := newServer(t, full, files{"model.onnx": weights})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	folder := must(Open(ctx, "hf:org/name", Progress(func(_ string, done, _ int64) {
		if done > 0 {
			cancel()
		}
	})))
	if _, err := folder.Model(ctx); !errors.Is(err, context.Canceled) || s.stored() != nil {
		t.Errorf("got %v, and left %q", err, s.stored())
	}
}

func TestADownloadGoesOnAfterTransientFailures(t *testing.T) {
	s := newServer(t, full, files{"model.onnx": weights})
	var requests, downloads atomic.Int32
	s.use(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case requests.Add(1) < 3:
			w.WriteHeader(http.StatusTooManyRequests)
		case isDownload(r) && downloads.Add(1) == 1:
			sendHalf(w)
		default:
			return false
		}
		return true
	})
	var steps []int64
	got(fetch(t, "hf:org/name", "", Progress(func(file string, done, total int64) {
		steps = append(steps, done)
		if file != "model.onnx" || total != int64(len(weights)) {
			t.Errorf("progress of %s, of %d bytes", file, total)
		}
	}))).is(t, weights)
	if steps[0] != 0 || !slices.IsSorted(steps) || slices.Index(steps, int64(len(weights))) != len(steps)-1 {
		t.Errorf("progress went %v", steps)
	}
}

func TestCallersAtTheSameTimeShareOneDownload(t *testing.T) {
	s := newServer(t, full, files{"model.onnx": weights})
	blobs := cacheOf(s.cache, "org/name").path("blobs")
	abandoned := fmt.Sprintf("%s/%x.killed%s", blobs, sha256.Sum256([]byte(weights)), partialSuffix)
	must(0, errors.Join(os.MkdirAll(blobs, 0o700), os.WriteFile(abandoned, nil, 0o600)))
	shared := must(Open(t.Context(), "hf:org/name"))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { got(read(t, shared, "")).is(t, weights) })
		group.Go(func() { got(fetch(t, "hf:org/name", "")).is(t, weights) })
	}
	group.Wait()
	if names := s.downloads(); runtime.GOOS != "windows" && (len(names) != 1 || len(s.stored()) != 3) {
		t.Errorf("downloaded %q, and stored %q", names, s.stored())
	}
}

func TestTheTokenGoesOnlyToTheHub(t *testing.T) {
	const token = "hf_madeUp"
	s := newServer(t, full, named("config.json model.onnx"))
	t.Setenv("HF_TOKEN", token)
	// The CDN, which differs from the hub only in its port, sends the client back.
	s.use(func(w http.ResponseWriter, r *http.Request) bool {
		onCDN := "http://"+r.Host == s.cdn.URL
		if onCDN {
			http.Redirect(w, r, s.hub.URL+r.URL.RequestURI(), http.StatusFound)
		}
		return onCDN
	})
	got(fetch(t, "hf:org/name", "config.json")).is(t, "config.json")
	got(fetch(t, "hf:org/name", "")).is(t, "model.onnx")
	for _, r := range s.taken() {
		if sent := r.Header.Get("Authorization") == "Bearer "+token; sent == r.URL.Query().Has("signature") {
			t.Errorf("%s%s: the token was sent: %t", r.Host, r.URL, sent)
		}
	}

	s.push(named("config.json other.onnx"))
	s.use(func(w http.ResponseWriter, r *http.Request) bool {
		if isDownload(r) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(conn, token+"\r\n\r\n")
			conn.Close()
		}
		return isDownload(r)
	})
	_, err := fetch(t, "hf:org/name", "")
	if err == nil || strings.Contains(err.Error(), token) || strings.Contains(err.Error(), "signature") {
		t.Errorf("got %v", err)
	}
}

func TestNoHeaderOrListingNamesAPath(t *testing.T) {
	s := newServer(t, full, nil)
	serve := func(commit string) {
		s.use(func(w http.ResponseWriter, r *http.Request) bool {
			w.Header().Set("X-Repo-Commit", commit)
			w.Header().Set("ETag", `"../../escaped"`)
			fmt.Fprintf(w, `{"sha": %q, "siblings": [{"rfilename": "../../../escaped.onnx"}], "url": %q}`,
				commit, r.URL.Path)
			return true
		})
	}
	serve("../../escaped")
	got(fetch(t, "hf:org/name", "a")).fails(t, "no valid commit")
	serve(s.main)
	got(fetch(t, "hf:org/name", "")).fails(t, "no .onnx file")
	got(fetch(t, "hf:org/name@"+strings.Repeat("f", 40), "a")).fails(t, "another commit")
	// An ETag that is not a hash does not even tell two files apart.
	if must(fetch(t, "hf:org/name", "a")) == must(fetch(t, "hf:org/name", "b")) {
		t.Error("two files share a blob")
	}
	if names := s.stored(); len(names) != 5 || strings.Contains(fmt.Sprint(names), "escaped") {
		t.Errorf("stored %q", names)
	}
}
