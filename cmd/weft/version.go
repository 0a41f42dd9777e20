package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

type versionReport struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (r versionReport) text(w io.Writer) {
	fmt.Fprintf(w, "weft %s %s %s\n", r.Version, r.Go, r.Platform)
}

// version is the module's, which the go command derives from the tag or the commit.
func version() string {
	stamped := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return cmp.Or(stamped, "(devel)")
}

func newVersion(s *shared) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version"}
	return withAction(cmd, 0, 0, func(context.Context, []string) error {
		return s.writeReport(versionReport{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH})
	})
}
