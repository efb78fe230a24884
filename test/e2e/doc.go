// Package e2e runs the built program against real clusters in the lab. 'make test' runs the core, and 'make e2e' all.
package e2e
