package manifest

import (
	"cmp"
	"slices"
)

type label struct{ namespace, key, value string }

// Index finds pods and workloads by their pods' labels, without a look at each.
type Index struct {
	objects []Object
	// having has places in objects, and labels the distinct ones of each namespace.
	having map[label][]int
	labels map[string][]label
}

// NewIndex takes objects of any kind.
func NewIndex(objects []Object) Index {
	index := Index{objects, map[label][]int{}, map[string][]label{}}
	for i, object := range objects {
		pod := object.Pod()
		if pod == nil {
			continue
		}
		namespace := cmp.Or(object.GetNamespace(), "default")
		for key, value := range pod.Labels {
			entry := label{namespace, key, value}
			if index.having[entry] == nil {
				index.labels[namespace] = append(index.labels[namespace], entry)
			}
			index.having[entry] = append(index.having[entry], i)
		}
	}
	return index
}

// Select gives those with all of a selector's labels. An empty selector has none.
func (x Index) Select(namespace string, selector map[string]string) (selected []Object) {
	var lists [][]int
	for key, value := range selector {
		lists = append(lists, x.having[label{namespace, key, value}])
	}
	if len(lists) == 0 {
		return nil
	}
	for _, place := range slices.MinFunc(lists, func(a, b []int) int { return len(a) - len(b) }) {
		if !slices.ContainsFunc(lists, func(list []int) bool { _, has := slices.BinarySearch(list, place); return !has }) {
			selected = append(selected, x.objects[place])
		}
	}
	return selected
}

// Where gives those with a label that passes a test, in their first order.
func (x Index) Where(namespace string, passes func(key, value string) bool) (found []Object) {
	var places []int
	for _, entry := range x.labels[namespace] {
		if passes(entry.key, entry.value) {
			places = append(places, x.having[entry]...)
		}
	}
	slices.Sort(places)
	for _, place := range slices.Compact(places) {
		found = append(found, x.objects[place])
	}
	return found
}
