// Package repo has only tests. They hold what the repository promises as a
// whole: the recorded API, the steps that the docs give, and how the built command
// refuses bad input.
package repo
