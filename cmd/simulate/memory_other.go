//go:build !linux

package main

import "math"

func memoryLeft() int64 { return math.MaxInt64 }
