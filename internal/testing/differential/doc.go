// Package differential has only tests. In each, a Python script in testdata writes models
// with another engine's answers, and weft has to give the same, compiled and eager.
package differential
