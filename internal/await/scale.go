package await

import (
	"context"
	"time"
)

type scaleKey struct{}

// WithScale makes every deadline that is set below ctx longer by a factor, for slow hosts.
func WithScale(ctx context.Context, factor float64) context.Context {
	return context.WithValue(ctx, scaleKey{}, factor)
}

// Scaled is for a limit that another program or a message is given. Until and Within scale their own.
func Scaled(ctx context.Context, limit time.Duration) time.Duration {
	if factor, _ := ctx.Value(scaleKey{}).(float64); factor > 1 {
		return max(limit, time.Duration(float64(limit)*factor).Round(time.Second))
	}
	return limit
}

// Within is context.WithTimeout, scaled.
func Within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, Scaled(ctx, timeout))
}
