// Package lab runs throw-away twins of a cluster file's hosts, with the same addresses, on an isolated LAN. It works only on Linux.
package lab
