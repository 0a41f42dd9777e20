package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft"
)

var (
	// errTransient is the kind of a failure that another attempt may not meet.
	errTransient = errors.New("transient failure")
	errStalled   = errors.New("timed out")
)

// pauses are the waits between the attempts at a request.
var pauses = []time.Duration{250 * time.Millisecond, 500 * time.Millisecond, 2 * time.Second}

func retry(ctx context.Context, attempt func() error) error {
	for i := 0; ; i++ {
		err := attempt()
		if i == len(pauses) || !errors.Is(err, errTransient) {
			return err
		}
		if err := sleep(ctx, pauses[i]); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// client speaks to the hub about one repository.
type client struct {
	*settings
	id string
}

func (c *client) isHub(u *url.URL) bool {
	return u.Scheme == c.endpoint.Scheme && strings.EqualFold(u.Host, c.endpoint.Host)
}

// redirect keeps the token from any other host and port, which net/http alone would not.
func (c *client) redirect(next *http.Request, via []*http.Request) error {
	const mostRedirects = 10
	header, leaves := next.Response.Header, !c.isHub(next.URL)
	described := header.Get("X-Repo-Commit") != "" && (leaves || header.Get("X-Linked-Size") != "")
	if len(via) >= mostRedirects || next.Method == http.MethodHead && described {
		return http.ErrUseLastResponse
	}
	if leaves || via[len(via)-1].Header.Get("Authorization") == "" {
		next.Header.Del("Authorization")
	}
	return nil
}

// request has use read the hub's response, whose body starts at offset if its status is 206.
// It gives up when nothing has come for the length of timeout.
func (c *client) request(
	ctx context.Context, method, path string, offset int64, timeout time.Duration, use func(*http.Response) error,
) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(timeout, func() { cancel(errStalled) })
	defer timer.Stop()
	broken := func(err error) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if e, ok := errors.AsType[*url.Error](err); ok {
			err = e.Err // The address may be signed.
		}
		if errors.Is(context.Cause(watched), errStalled) {
			return failure(errTransient, "the connection to %s %w", c.endpoint.Host, errStalled)
		}
		text := err.Error()
		if c.token != "" {
			text = strings.ReplaceAll(text, c.token, "***") // A malformed response is quoted.
		}
		return failure(errTransient, "the connection to %s failed: %s", c.endpoint.Host, text)
	}
	req, err := http.NewRequestWithContext(watched, method, c.endpoint.String()+path, nil)
	if err != nil {
		return broken(err)
	}
	req.Header.Set("User-Agent", "weft")
	req.Header.Set("Accept-Encoding", "identity") // Sizes are then those of the files.
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	if offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	resp, err := (&http.Client{CheckRedirect: c.redirect}).Do(req)
	if err != nil {
		return broken(err)
	}
	body := resp.Body
	defer body.Close()
	resp.Body = io.NopCloser(readerFunc(func(p []byte) (int, error) {
		timer.Reset(timeout)
		n, err := body.Read(p)
		timer.Stop() // The time that the caller takes is not the hub's.
		if err != nil && !errors.Is(err, io.EOF) {
			err = broken(err)
		}
		return n, err
	}))
	return use(resp)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// errNoRevision is the one refusal after which the cache is not asked.
var errNoRevision = errors.New("no such revision")

// refusal explains a response that is not a file. It quotes nothing that the server sent.
func (c *client) refusal(resp *http.Response) error {
	status, code := resp.StatusCode, resp.Header.Get("X-Error-Code")
	advice := "set HF_TOKEN to a token that may read it"
	if c.token != "" {
		advice = "check that the token in HF_TOKEN, or from \"hf auth login\", is valid and may read it"
	}
	switch {
	case code == "GatedRepo":
		return fmt.Errorf("the model is gated: accept its terms at %s://%s/%s, and %s",
			c.endpoint.Scheme, c.endpoint.Host, c.id, advice)
	case code == "RevisionNotFound":
		return failure(errNoRevision, "the repository has no such revision; name a branch, a tag or a commit")
	case code == "RepoNotFound" || status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("the repository is not found, or is private (HTTP %d): check its name, or %s", status, advice)
	}
	err := fmt.Errorf("%s answered %d %s", c.endpoint.Host, status, http.StatusText(status))
	if status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return failure(errTransient, "%w", err)
	}
	return err
}

// entry is what the hub says of a file.
type entry struct {
	exists bool
	path   string // Where it is, below the endpoint.
	commit string // A mirror may give none for a file that it lacks.
	hash   string // In hexadecimal, or "" if the ETag is not a hash.
	size   int64  // Or -1.
}

// firstHeader returns a header from the earliest response in a chain of redirects that has it.
func firstHeader(resp *http.Response, name string) (value string) {
	for ; resp != nil; resp = resp.Request.Response {
		value = cmp.Or(resp.Header.Get(name), value)
	}
	return value
}

func (c *client) describe(ctx context.Context, revision, name string) (e entry, err error) {
	e.path = "/" + c.id + "/resolve/" + url.PathEscape(revision) + (&url.URL{Path: "/" + name}).EscapedPath()
	err = c.request(ctx, http.MethodHead, e.path, 0, c.askTimeout, func(resp *http.Response) error {
		code := resp.Header.Get("X-Error-Code")
		e.exists, e.commit = resp.StatusCode < 400, firstHeader(resp, "X-Repo-Commit")
		if !e.exists && (resp.StatusCode != http.StatusNotFound || code != "" && code != "EntryNotFound") {
			return c.refusal(resp)
		}
		if (e.exists || e.commit != "") && !isCommit(e.commit) {
			return failure(weft.ErrFormat, "%s names no valid commit in X-Repo-Commit; check HF_ENDPOINT and any proxy",
				c.endpoint.Host)
		}
		tag := cmp.Or(firstHeader(resp, "X-Linked-Etag"), resp.Header.Get("ETag"))
		tag = strings.ToLower(strings.Trim(strings.TrimPrefix(tag, "W/"), `"`))
		if isHex(tag, sha1Digits) || isHex(tag, sha256Digits) {
			e.hash = tag
		}
		e.size = -1
		if size, err := strconv.ParseUint(firstHeader(resp, "X-Linked-Size"), 10, 62); err == nil {
			e.size = int64(size)
		} else if resp.StatusCode == http.StatusOK {
			e.size = resp.ContentLength
		}
		return nil
	})
	return e, err
}

// listing is the hub's description of a commit.
type listing struct {
	Commit string `json:"sha"`
	Files  []struct {
		Name string `json:"rfilename"`
	} `json:"siblings"`
}

// list returns nil if the hub gives no listing, as a mirror may not.
func (c *client) list(ctx context.Context, revision string) *listing {
	paths := []string{"/api/models/" + c.id + "/revision/" + url.PathEscape(revision)}
	if revision == "main" {
		paths = append(paths, "/api/models/"+c.id)
	}
	for _, path := range paths {
		l := new(listing)
		err := retry(ctx, func() error {
			return c.request(ctx, http.MethodGet, path, 0, c.askTimeout, func(resp *http.Response) error {
				if resp.StatusCode == http.StatusNotImplemented {
					return errors.ErrUnsupported
				} else if resp.StatusCode != http.StatusOK {
					return c.refusal(resp)
				}
				const mostBytes = 32 << 20
				return json.NewDecoder(io.LimitReader(resp.Body, mostBytes)).Decode(l)
			})
		})
		if err == nil && isCommit(l.Commit) && len(l.Files) > 0 {
			return l
		}
	}
	return nil
}
