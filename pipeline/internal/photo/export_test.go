package photo

// LongestSide returns the greatest of the sizes that a recipe names.
func (r *Recipe) LongestSide() int {
	return max(r.size[0], r.size[1], r.shortest, r.crop[0], r.crop[1])
}
