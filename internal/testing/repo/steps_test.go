//go:build unix

package repo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")

var fraction = regexp.MustCompile(`\d+\.\d+(e-\d+)? *`)

// rounded cuts numbers to four places, since the last bits of a sum depend on the platform.
func rounded(text string) string {
	return fraction.ReplaceAllStringFunc(text, func(number string) string {
		return strconv.FormatFloat(must(strconv.ParseFloat(strings.TrimSpace(number), 64)), 'f', 4, 64) + " "
	})
}

// aroundSteps makes a program of a "go" block that has only the statements of one.
const aroundSteps = `package main
import ("context"; "fmt"; "log"; "` + module + `/pipeline")
func main() {
	ctx := context.Background()
	%s
}`

// follow does in dir what a page's code blocks say, and returns how many outputs
// it compared. It runs an "sh" block, and saves a "go" block as main.go in
// programs and runs that. A "text" block is what the block before it prints.
// A block that downloads is run only with WEFT_HUB_PYTHON set, and is otherwise at most compiled.
func follow(t *testing.T, page, dir, programs string, env []string) (compared int) {
	t.Helper()
	printed, skipped := "", false
	for _, block := range fence.FindAllStringSubmatch(page, -1) {
		language, content := block[1], block[2]
		if language != "text" {
			skipped = strings.Contains(content, "hf:") && os.Getenv("WEFT_HUB_PYTHON") == ""
		}
		switch {
		case language == "go":
			if !strings.HasPrefix(content, "package ") {
				content = fmt.Sprintf(aroundSteps, content)
			}
			write(t, programs, "main.go", content)
			verb := "run"
			if skipped {
				verb = "vet"
			}
			printed = output(t, dir, env, "go", verb, filepath.Join(programs, "main.go"))
		case skipped:
		case language == "sh":
			// The command that runs the tests is the one that is running.
			printed = output(t, dir, env, "sh", "-ec", strings.ReplaceAll(content, "go test ./...", "go list ./..."))
		case language == "text":
			if compared++; rounded(printed) != rounded(content) {
				t.Errorf("the page shows\n%sbut the output is\n%s", content, printed)
			}
		default:
			t.Errorf("a block in the language %q is not tested", language)
		}
	}
	return compared
}

func TestTheReadmeShowsWhatItsCommandsAndItsProgramPrint(t *testing.T) {
	sources(t)
	if n := follow(t, read("README.md"), root, t.TempDir(), nil); n < 2 {
		t.Errorf("%d outputs were compared, want those of a command and a program", n)
	}
}

func TestEachWayToInstallWorks(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the module anew for each way")
	}
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	download := exec.CommandContext(t.Context(), "go", "mod", "download")
	download.Env = append(os.Environ(), "GOPROXY=off")
	if download.Run() != nil {
		t.Skip(`it works offline, so run "go mod download" first`)
	}
	home, repository := t.TempDir(), t.TempDir()
	cache := strings.TrimSpace(output(t, root, nil, "go", "env", "GOMODCACHE"))
	env := []string{
		"WEFT_URL=file://" + repository,
		// Other modules come from the user's cache, and nothing is written to it.
		"GOPROXY=file://" + cache + "/cache/download", "GOSUMDB=off", "GOWORK=off", "GOFLAGS=-modcacherw",
		"GOMODCACHE=" + home + "/modules", "GOENV=" + home + "/go.env", "GOBIN=" + home + "/bin", "CGO_ENABLED=0",
		"PATH=" + home + "/bin:" + os.Getenv("PATH"),
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL=" + home + "/gitconfig", "GIT_CONFIG_NOSYSTEM=1",
	}
	for _, name := range sources(t) {
		write(t, repository, name, read(name))
	}
	output(t, repository, env, "sh", "-ec",
		`git init -q -b main; git add .; git -c user.name=test -c user.email=test@example.com commit -qm weft`)
	for _, section := range strings.Split(read("docs/install.md"), "\n## ")[1:] {
		title, _, _ := strings.Cut(section, "\n")
		dir := t.TempDir() // Not the subtest's, whose name may have a comma, which splits GOPROXY.
		t.Run(title, func(t *testing.T) {
			for _, left := range []string{"bin", "go.env", "gitconfig"} {
				if err := os.RemoveAll(filepath.Join(home, left)); err != nil {
					t.Fatal(err)
				}
			}
			if follow(t, section, dir, dir, env) == 0 {
				t.Error("the section shows no output")
			}
		})
	}
}
