// Package slicesx has what the standard package slices lacks.
package slicesx

// Filter gives the items that keep accepts, in a new slice.
func Filter[Items ~[]Item, Item any](items Items, keep func(Item) bool) (kept Items) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Map gives the result of convert for each item.
func Map[Item, Result any](items []Item, convert func(Item) Result) (results []Result) {
	for _, item := range items {
		results = append(results, convert(item))
	}
	return results
}
