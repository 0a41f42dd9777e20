package expr

import (
	"regexp"
	"strings"
)

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

	prompt             = regexp.MustCompile(`^\s*(>>>|In \[\d+\]:)`)
	continuationPrompt = regexp.MustCompile(`^\s*\.\.\.:?(\s|$)`)
)

// clean returns the Python in pasted text, at the lines and columns that it has there. In
// a transcript, that is what follows the prompts, and the other lines are the answers.
func clean(source string) string {
	lines := strings.Split(lineEnds.Replace(strings.TrimPrefix(source, "\ufeff")), "\n")
	transcript, typed := false, false
	for i, line := range lines {
		mark := prompt.FindString(line)
		if mark == "" && typed {
			mark = continuationPrompt.FindString(line)
		}
		typed = mark != ""
		transcript = transcript || typed
		if typed {
			lines[i] = strings.Repeat(" ", len(mark)) + line[len(mark):]
		} else if transcript {
			lines[i] = ""
		}
	}
	return strings.Join(lines, "\n")
}
