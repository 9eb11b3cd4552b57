// Package ceiling measures the ceiling in virtual time: on random
// loads, under overload, across contention curves, on downstreams that change or drift, and against three limiters.
//
//	go test ./ceiling -v
//
// They are tests because the real failsafe-go limiter reads the clock, and only
// a test can give it a virtual one.
package ceiling
