package hub

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	pauses = []time.Duration{0, 0, 0}
	os.Exit(m.Run())
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

type files = map[string]string

// style is how much of the hub's behaviour a server has.
type style string

const (
	full     style = "full"     // Redirects, error codes and a listing, as the hub itself has.
	unlisted style = "unlisted" // The same without the listing.
	mirror   style = "mirror"   // Plain files by the branch's name, and bare errors.
)

// server is a hub with the repository org/name, and a CDN for its large files.
type server struct {
	style    style
	hub, cdn *httptest.Server
	cache    string

	mu        sync.Mutex
	commits   map[string]files
	main      string
	requests  []*http.Request
	intercept func(http.ResponseWriter, *http.Request) (handled bool)
}

func newServer(t *testing.T, style style, contents files) *server {
	s := &server{style: style, commits: map[string]files{}, cache: t.TempDir()}
	s.hub, s.cdn = httptest.NewServer(s), httptest.NewServer(s)
	t.Cleanup(s.hub.Close)
	t.Cleanup(s.cdn.Close)
	clearEnvironment(t)
	t.Setenv("HF_HOME", t.TempDir())
	t.Setenv("HF_HUB_CACHE", s.cache)
	t.Setenv("HF_ENDPOINT", s.hub.URL)
	s.push(contents)
	return s
}

func clearEnvironment(t *testing.T) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for _, prefix := range []string{"HF_", "HUGGING", "TRANSFORMERS_", "XDG_CACHE_HOME"} {
			if strings.HasPrefix(name, prefix) {
				t.Setenv(name, "")
				os.Unsetenv(name)
			}
		}
	}
}

func (s *server) push(contents files) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.main = fmt.Sprintf("%040x", len(s.commits)+1)
	s.commits[s.main] = contents
}

func (s *server) use(intercept func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// taken returns the requests since its last call.
func (s *server) taken() (requests []*http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests = s.requests, nil
	return requests
}

func isDownload(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, "/contents/")
}

func (s *server) downloads() (names []string) {
	for _, r := range s.taken() {
		if isDownload(r) {
			names = append(names, strings.SplitN(r.URL.Path, "/", 4)[3])
		}
	}
	return names
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r)
	intercept, commits, main := s.intercept, maps.Clone(s.commits), s.main
	s.mu.Unlock()
	if intercept != nil && intercept(w, r) {
		return
	}
	refuse := func(status int, code string) {
		if s.style == mirror {
			status = http.StatusNotFound
		} else {
			w.Header().Set("X-Error-Code", code)
		}
		w.WriteHeader(status)
	}
	lookup := func(r *http.Request) (commit string, ok bool) {
		commit = r.PathValue("revision")
		if commit == "main" || commit == "refs/pr/1" {
			return main, true
		}
		if s.style == mirror || commits[commit] == nil {
			refuse(http.StatusNotFound, "RevisionNotFound")
			return "", false
		}
		return commit, true
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { refuse(http.StatusUnauthorized, "RepoNotFound") })
	mux.HandleFunc("/contents/{commit}/{name...}", func(w http.ResponseWriter, r *http.Request) {
		commit, name := r.PathValue("commit"), r.PathValue("name")
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("ETag", etag(name, commits[commit][name]))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(commits[commit][name]))
	})
	mux.HandleFunc("/org/name/resolve/{revision}/{name...}", func(w http.ResponseWriter, r *http.Request) {
		commit, ok := lookup(r)
		if !ok {
			return
		}
		contents, ok := commits[commit][r.PathValue("name")]
		if ok || s.style != mirror {
			w.Header().Set("X-Repo-Commit", commit)
		}
		if !ok {
			refuse(http.StatusNotFound, "EntryNotFound")
			return
		}
		s.serveFile(w, r, commit, contents)
	})
	if s.style == full {
		mux.HandleFunc("/api/models/org/name/revision/{revision}", func(w http.ResponseWriter, r *http.Request) {
			if commit, ok := lookup(r); ok {
				var siblings []any
				for _, name := range slices.Sorted(maps.Keys(commits[commit])) {
					siblings = append(siblings, files{"rfilename": name})
				}
				_ = json.NewEncoder(w).Encode(map[string]any{"sha": commit, "siblings": siblings})
			}
		})
	}
	mux.ServeHTTP(w, r.Clone(r.Context()))
}

func isLarge(name string) bool { return strings.Contains(name, ".onnx") }

func etag(name, contents string) string {
	if isLarge(name) {
		return fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(contents)))
	}
	return fmt.Sprintf(`"%x"`, sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(contents), contents)))
}

func (s *server) serveFile(w http.ResponseWriter, r *http.Request, commit, contents string) {
	_, name, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/org/name/resolve/"), "/")
	location, tag := "/contents/"+commit+"/"+name, etag(name, contents)
	switch {
	case s.style == mirror && r.Method == http.MethodHead:
		w.Header().Set("ETag", "W/"+tag)
		w.Header().Set("Content-Length", strconv.Itoa(len(contents)))
		return
	case isLarge(name):
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(contents)))
		location = s.cdn.URL + location + "?signature=private"
	}
	w.Header().Set("X-Linked-Etag", tag)
	http.Redirect(w, r, location, http.StatusTemporaryRedirect)
}

// stored lists the files and links in the cache, but not the locks.
func (s *server) stored() (names []string) {
	must(0, fs.WalkDir(os.DirFS(s.cache), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(name) != ".lock" {
			names = append(names, strings.TrimPrefix(name, "models--org--name/"))
		}
		return err
	}))
	return names
}

// fetch returns the contents of a file, or of the model if name is "".
func fetch(t *testing.T, model, name string, opts ...Option) (string, error) {
	folder, err := Open(t.Context(), model, opts...)
	if err != nil {
		return "", err
	}
	return read(t, folder, name)
}

func read(t *testing.T, folder *Folder, name string) (string, error) {
	var path string
	var err error
	if name == "" {
		path, err = folder.Model(t.Context())
	} else {
		path, err = folder.File(t.Context(), name)
	}
	if err != nil {
		return "", err
	}
	return string(must(os.ReadFile(path))), nil
}

// outcome is what fetch or read gave.
type outcome struct {
	text string
	err  error
}

func got(text string, err error) outcome { return outcome{text, err} }

func (o outcome) is(t *testing.T, want string) {
	t.Helper()
	if o.err != nil || o.text != want {
		t.Errorf("got %.40q, %v; want %.40q", o.text, o.err, want)
	}
}

func (o outcome) fails(t *testing.T, want string) {
	t.Helper()
	if o.err == nil || !strings.Contains(o.err.Error(), want) {
		t.Errorf("got %.40q, %v; want an error with %q", o.text, o.err, want)
	}
}
