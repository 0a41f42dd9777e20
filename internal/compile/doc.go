// Package compile turns a graph into a program for one device.
//
// A program is planned by replaying its graph with the shapes of some inputs. That
// folds all arithmetic on shapes and leaves primitives. The stages, in order:
//
//   - segment.go replays the graph as far as it can without data. A node that needs
//     data to know its result's shape runs eagerly, and the rest is another segment.
//   - analyze.go numbers the distinct values, and finds how each is used.
//   - lower.go fuses elementwise work and emits steps; epilogue.go and donate.go
//     merge and drop some. The result is a draft.
//   - chain.go groups steps that share cache-sized blocks.
//   - assemble.go prepares the steps on the device and places their memory. The
//     result is a plan, which plan.go runs.
//
// Plans are kept in a cache that is bounded in bytes. Where a length keeps changing
// (family.go), drafts for a few lengths are compared (sample.go, fit.go), and one of
// them then serves a whole range (span.go).
package compile
