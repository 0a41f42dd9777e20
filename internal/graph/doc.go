// Package graph is the machinery of ops: values, their application, the traces
// that record it, and the graphs that result. Package op holds the ops themselves.
//
// Applying an [Op] does one of four things, chosen by the [Trace] that its
// operands carry, so there is no global mode:
//
//   - With no trace it computes at once.
//   - On a tape it computes at once and remembers how, for the gradient.
//   - While recording it adds a node to a [Graph] and infers its type. Sizes may
//     be symbolic, and a composite op stays one node.
//   - While planning it expands composites into primitives for the compiler. All
//     sizes are known then, and arithmetic on shapes simply computes.
//
// A graph is run by replaying its nodes under any of these.
package graph
