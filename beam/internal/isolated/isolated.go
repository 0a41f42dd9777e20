// Package isolated runs tests in a network of their own, because Prism listens on every interface.
package isolated

import (
	"fmt"
	"os"
	"os/exec"
)

const inside = "WEFT_ISOLATED"

// Enter returns only in a process whose network has nothing but loopback. Any other runs itself again in such a
// network, and exits. Where it cannot, it skips the tests, unless WEFT_REQUIRE_BEAM is set.
func Enter() {
	if os.Getenv(inside) != "" {
		return
	}
	isolating := func(args ...string) *exec.Cmd {
		start := []string{"--map-root-user", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}
		return exec.Command("unshare", append(start, args...)...)
	}
	if out, err := isolating("true").CombinedOutput(); err != nil && os.Getenv("WEFT_REQUIRE_BEAM") == "" {
		fmt.Printf("skipped: the tests need unshare and ip to make a network: %v %s\n", err, out)
		os.Exit(0)
	}
	cmd := isolating(os.Args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), inside+"=1"), os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	os.Exit(0)
}
