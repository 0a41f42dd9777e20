package hub

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft"
)

// settings are huggingface_hub's environment variables, with its defaults.
type settings struct {
	cacheRoot string
	endpoint  *url.URL
	token     string
	offline   bool
	// How long the hub may be silent about a file, and during its download.
	askTimeout, downloadTimeout time.Duration
}

func readSettings() (*settings, error) {
	home := pathFrom("HF_HOME")
	if parent := cmp.Or(pathFrom("XDG_CACHE_HOME"), expand("~/.cache")); home == "" && parent != "" {
		home = filepath.Join(parent, "huggingface")
	}
	s := &settings{
		cacheRoot:       cmp.Or(pathFrom("HF_HUB_CACHE"), pathFrom("HUGGINGFACE_HUB_CACHE")),
		token:           strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"))),
		offline:         isTrue(cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE"))),
		askTimeout:      timeoutFrom("HF_HUB_ETAG_TIMEOUT"),
		downloadTimeout: timeoutFrom("HF_HUB_DOWNLOAD_TIMEOUT"),
	}
	tokenFile := pathFrom("HF_TOKEN_PATH")
	if home != "" {
		s.cacheRoot = cmp.Or(s.cacheRoot, filepath.Join(home, "hub"))
		tokenFile = cmp.Or(tokenFile, filepath.Join(home, "token"))
	}
	if s.cacheRoot == "" {
		return nil, failure(weft.ErrArgument, "there is no home folder for the cache of models; set HF_HOME")
	}
	if s.token == "" {
		stored, _ := os.ReadFile(tokenFile) // Public models need none.
		s.token = strings.TrimSpace(string(stored))
	}
	if isTrue(os.Getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
		s.token = ""
	}
	if strings.ContainsFunc(s.token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, failure(weft.ErrArgument, "the token in HF_TOKEN or in %s is not one line of ASCII", tokenFile)
	}
	var err error
	s.endpoint, err = url.Parse(strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"))
	if err != nil || s.endpoint.Host == "" || s.endpoint.Scheme != "https" && s.endpoint.Scheme != "http" {
		return nil, failure(weft.ErrArgument, "HF_ENDPOINT is not an address such as https://huggingface.co")
	}
	return s, nil
}

func pathFrom(variable string) string { return expand(os.Getenv(variable)) }

// expand replaces a leading ~ and the variables that are set. It returns "" for a ~ without a home.
func expand(path string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		path = home + path[1:]
	}
	return os.Expand(path, func(name string) string { return cmp.Or(os.Getenv(name), "$"+name) })
}

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(value))
}

func timeoutFrom(variable string) time.Duration {
	if seconds, err := strconv.ParseFloat(os.Getenv(variable), 64); err == nil && seconds > 0 {
		const longest = 1e9 // More might not fit a Duration.
		return time.Duration(min(seconds, longest) * float64(time.Second))
	}
	return 10 * time.Second
}
