package main

import "testing"

func TestEachMutantStillFitsItsFile(t *testing.T) {
	for _, m := range mutants {
		if _, _, err := m.applied("../.."); err != nil {
			t.Errorf("%s: %v", m.name, err)
		}
	}
}
