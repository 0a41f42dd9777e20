package hub

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/weft/weft"
)

const scheme = "hf:"

// parseName splits hf:ORG/NAME[@REVISION]. Both parts are safe to use in paths.
func parseName(model string) (id, revision string, err error) {
	id, revision, given := strings.Cut(strings.TrimPrefix(model, scheme), "@")
	if !given {
		revision = "main"
	}
	switch {
	case !isRepositoryID(id):
		return "", "", failure(weft.ErrArgument, "%q is not a model's name; write hf:ORG/NAME[@REVISION]", model)
	case !isFileName(revision):
		return "", "", failure(weft.ErrArgument, "%q: the revision is not a branch, a tag or a commit", model)
	}
	return id, revision, nil
}

// isRepositoryID holds for ORG/NAME, and for the bare names of the hub's oldest models.
// The cache writes "--" for the slash, so a name may not hold that.
func isRepositoryID(id string) bool {
	const edge = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	for part := range strings.SplitSeq(id, "/") {
		if part == "" || len(part) > 96 || strings.Trim(part, edge+".-") != "" || strings.Trim(part, ".-") != part {
			return false
		}
	}
	return strings.Count(id, "/") <= 1 && !strings.Contains(id, "--") && !strings.Contains(id, "..")
}

// isFileName holds for a slash-separated path that stays inside its folder on every system.
func isFileName(name string) bool {
	return name != "." && fs.ValidPath(name) && filepath.IsLocal(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
}

const sha1Digits, sha256Digits = 40, 64

func isHex(text string, digits int) bool {
	return len(text) == digits && strings.Trim(text, "0123456789abcdef") == ""
}

func isCommit(text string) bool { return isHex(text, sha1Digits) }
func isONNX(name string) bool   { return strings.EqualFold(path.Ext(name), ".onnx") }
func isJSON(name string) bool   { return strings.EqualFold(path.Ext(name), ".json") }
