package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"

	"github.com/weft/weft"
)

// download adds to f what it lacks of a file, so that another attempt goes on where this one stopped.
func (c *client) download(ctx context.Context, e entry, f *os.File, report func(done int64)) error {
	done, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if e.hash == "" || done >= e.size {
		done = 0 // Without a hash, nothing would show that the parts do not belong together.
	}
	return c.request(ctx, http.MethodGet, e.path, done, c.downloadTimeout, func(resp *http.Response) error {
		if resp.StatusCode == http.StatusOK {
			done = 0
		} else if resp.StatusCode != http.StatusPartialContent || done == 0 {
			return c.refusal(resp)
		}
		if commit := firstHeader(resp, "X-Repo-Commit"); e.hash == "" && commit != "" && commit != e.commit {
			return failure(errTransient, "the revision has moved to another commit")
		}
		if err := f.Truncate(done); err != nil {
			return err
		}
		_, err := io.Copy(io.NewOffsetWriter(f, done), readerFunc(func(p []byte) (int, error) {
			n, err := resp.Body.Read(p)
			done += int64(n)
			if e.size >= 0 && done > e.size {
				return 0, damaged("it is longer than its size of %d bytes", e.size)
			}
			if done != e.size {
				report(done)
			}
			return n, err
		}))
		if err == nil && done < e.size {
			return damaged("it ends after %d bytes, and its size is %d", done, e.size)
		}
		return err
	})
}

func damaged(format string, args ...any) error {
	return failure(errTransient, "the download is damaged: %w", failure(weft.ErrFormat, format, args...))
}

// verify checks a download, and returns the name of its blob: the hub's hash, or else its SHA-256.
func verify(ctx context.Context, f *os.File, size int64, want string) (string, error) {
	hashes := []hash.Hash{sha256.New()}
	if len(want) == sha1Digits {
		// The hub gives git's hash of a blob. Some mirrors give that of the bare contents.
		hashes = []hash.Hash{sha1.New(), sha1.New()}
		fmt.Fprintf(hashes[0], "blob %d\x00", size)
	}
	for _, h := range hashes {
		if _, err := io.Copy(h, interruptible(ctx, io.NewSectionReader(f, 0, size))); err != nil {
			return "", err
		}
		if got := hex.EncodeToString(h.Sum(nil)); got == want || want == "" {
			return got, nil
		}
	}
	return "", damaged("its checksum does not match the hash %s", want)
}

func interruptible(ctx context.Context, r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return r.Read(p)
	})
}
