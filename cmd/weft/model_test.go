package main

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// serveHub gives a script a cache of its own, and a hub whose repository org/name is the script's folder published.
func serveHub(env *testscript.Env) {
	folder := http.Dir(filepath.Join(env.WorkDir, "published"))
	files := http.StripPrefix("/org/name/resolve/main", http.FileServer(folder))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/org/name/") {
			w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
		}
		files.ServeHTTP(w, r)
	}))
	env.Defer(server.Close)
	env.Setenv("HF_ENDPOINT", server.URL)
	env.Setenv("HF_HOME", filepath.Join(env.WorkDir, "huggingface"))
}
