// Package redis tests and times a queue consumer against a real Redis.
package redis
