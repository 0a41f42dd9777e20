package table

import (
	"regexp"
	"strconv"
	"strings"
)

// kinds is a set of the things that a cell can look like.
type kinds uint16

const (
	empty        kinds = 1 << iota
	missing            // NA, nan and the like.
	boolean            // true or false.
	integer            // 12
	floating           // 1e3 or inf, without a decimal mark.
	point              // 1.5
	comma              // 1,5
	pointOrGroup       // 1.234, where the point may group thousands.
	commaOrGroup       // 1,234
	formatted          // $5, 12%, 1,234.5 or #DIV/0!: meant as a number, but not a plain one.
	text

	// These are further kinds of an integer, which only [classifyInteger] gives.
	padded        // 007
	beyondFloat   // More than float64 holds exactly.
	beyondInteger // More than int64 holds.

	points  = point | pointOrGroup
	commas  = comma | commaOrGroup
	numbers = boolean | integer | floating | points | commas | formatted
)

var words = map[string]kinds{
	"true": boolean, "false": boolean,
	"inf": floating, "+inf": floating, "-inf": floating,
	"infinity": floating, "+infinity": floating, "-infinity": floating,
	"nan": missing, "-nan": missing,
	"na": missing, "n/a": missing, "#n/a": missing, "<na>": missing,
	"null": missing, "none": missing,
}

var formattedNumber = regexp.MustCompile(
	`^#[A-Z/0]+[!?]$|^[-+−–('="\p{Sc}\pZ.,]*\d(?:[\d.,'’\pZ]|[eE][-+]?\d| -)*[-%)"\p{Sc}\pZ]*$`)

// classify returns the kind of a trimmed cell.
func classify(cell string) kinds {
	if cell == "" {
		return empty
	}
	if k := classifyNumber(cell); k != text {
		return k
	}
	if len(cell) <= len("+infinity") {
		if k, ok := words[strings.ToLower(cell)]; ok {
			return k
		}
	}
	if formattedNumber.MatchString(cell) {
		return formatted
	}
	return text
}

// classifyNumber returns text for anything but a plain decimal number.
func classifyNumber(cell string) kinds {
	whole, rest := cutDigits(cutSign(cell))
	k, fraction := integer, ""
	if rest != "" && (rest[0] == '.' || rest[0] == ',') {
		plain, doubtful := point, pointOrGroup
		if rest[0] == ',' {
			plain, doubtful = comma, commaOrGroup
		}
		k = plain
		fraction, rest = cutDigits(rest[1:])
		if len(fraction) == 3 && rest == "" && whole != "" && len(whole) <= 3 && whole[0] != '0' {
			k = doubtful
		}
	}
	switch {
	case whole == "" && fraction == "":
		return text
	case rest == "":
		return k
	case rest[0] != 'e' && rest[0] != 'E':
		return text
	}
	if exponent, rest := cutDigits(cutSign(rest[1:])); exponent == "" || rest != "" {
		return text
	}
	return max(k, floating)
}

// classifyInteger returns the ways in which a numeric type could lose digits of an integer.
func classifyInteger(cell string) (k kinds) {
	const exactDigits, mostExact = 15, 1 << 53
	digits := cutSign(cell)
	if len(digits) > 1 && digits[0] == '0' {
		k = padded
	}
	if len(digits) > exactDigits {
		if n, err := strconv.ParseInt(cell, 10, 64); err != nil {
			k |= beyondFloat | beyondInteger
		} else if n > mostExact || n < -mostExact {
			k |= beyondFloat
		}
	}
	return k
}

func cutSign(s string) string {
	if s != "" && (s[0] == '+' || s[0] == '-') {
		return s[1:]
	}
	return s
}

func cutDigits(s string) (digits, rest string) {
	n := 0
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return s[:n], s[n:]
}

// canonical spells a cell that is not text the way format.Parse takes it.
func canonical(cell string) string {
	switch k := classify(cell); {
	case k&(empty|missing) != 0:
		return "nan"
	case k == boolean:
		return strings.ToLower(cell)
	case k&commas != 0:
		return strings.Replace(cell, ",", ".", 1)
	default:
		return cell
	}
}
