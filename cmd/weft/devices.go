package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
)

type deviceEntry struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

type devicesReport []deviceEntry

func (r devicesReport) text(w io.Writer) {
	for _, d := range r {
		fmt.Fprintf(w, "%s\t%s\n", d.Name, d.Description)
	}
}

func newDevices(s *shared) *cobra.Command {
	return withAction(&cobra.Command{
		Use:   "devices",
		Short: "List the devices, with the instruction set that each uses",
	}, 0, 0, func(context.Context, []string) error {
		var r devicesReport
		for _, name := range weft.DeviceNames() {
			d, err := s.open(name)
			description := strings.TrimSuffix(strings.TrimPrefix(d.String(), name+" ("), ")")
			if err != nil {
				description = "cannot be opened: " + err.Error()
			}
			r = append(r, deviceEntry{name, description})
		}
		return s.writeReport(r)
	})
}
