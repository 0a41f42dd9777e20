package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// shieldMark hides an argument from the flag parser. No real argument can hold it.
const shieldMark = "\x00"

// shield marks the arguments that begin with a minus sign and are not flags, such
// as the expression "-x + 1".
func shield(root *cobra.Command, args []string) []string {
	takesValue := map[string]bool{"-h": false}
	var collect func(*cobra.Command)
	collect = func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			takesValue["--"+f.Name] = f.NoOptDefVal == ""
			if f.Shorthand != "" {
				takesValue["-"+f.Shorthand] = f.NoOptDefVal == ""
			}
		})
		for _, sub := range cmd.Commands() {
			collect(sub)
		}
	}
	collect(root)

	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, joined := strings.Cut(args[i], "=")
		switch value, known := takesValue[name]; {
		case value && !joined:
			i++
		case !known && strings.HasPrefix(name, "-") && !strings.HasPrefix(name, "--"):
			args[i] = shieldMark + args[i]
		}
	}
	return args
}

// withAction gives a command its work, and the bounds on the number of its
// arguments. A bound of -1 is open.
func withAction(cmd *cobra.Command, least, most int, do func(ctx context.Context, args []string) error) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for i, arg := range args {
			args[i] = strings.TrimPrefix(arg, shieldMark)
		}
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
		}
		return do(cmd.Context(), args)
	}
	return cmd
}

// group makes a command that only holds others.
func group(cmd *cobra.Command, members ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(members...)
	return withAction(cmd, 0, -1, func(context.Context, []string) error {
		names := make([]string, len(members))
		for i, member := range members {
			names[i] = member.Name()
		}
		return fmt.Errorf("%q must be followed by %s", cmd.Name(), strings.Join(names, " or "))
	})
}
