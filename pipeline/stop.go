package pipeline

import "strings"

// stopper ends a text before the first of some strings, wherever the pieces of the text divide that.
type stopper struct {
	stops []string
	held  string // What may yet become one of them.
}

// pass returns what can be given out once a piece has come, and whether a stop string has ended the text.
func (s *stopper) pass(piece string, last bool) (free string, stopped bool) {
	text := s.held + piece
	end := len(text)
	for _, stop := range s.stops {
		if at := strings.Index(text, stop); at >= 0 {
			end, stopped = min(end, at), true
		}
	}
	if stopped || last {
		return text[:end], stopped
	}
	for _, stop := range s.stops {
		for at := max(len(text)-len(stop)+1, 0); at < end; at++ {
			if strings.HasPrefix(stop, text[at:]) {
				end = at
			}
		}
	}
	s.held = text[end:]
	return text[:end], false
}
