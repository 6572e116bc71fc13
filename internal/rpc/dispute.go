package rpc

import (
	"context"

	"google.golang.org/grpc/metadata"

	"github.com/chomp-cluster/chomp/internal/query"
)

// allowDisputedHeader is how a caller asks for answers despite a dispute.
const allowDisputedHeader = "chomp-allow-disputed"

// putAllowed tells a server what the asker has allowed.
func putAllowed(ctx context.Context) context.Context {
	if query.AllowsDisputed(ctx) {
		return metadata.AppendToOutgoingContext(ctx, allowDisputedHeader, "true")
	}
	return ctx
}

// allowed passes on what a caller has allowed.
func allowed(ctx context.Context) context.Context {
	if len(metadata.ValueFromIncomingContext(ctx, allowDisputedHeader)) > 0 {
		return query.AllowDisputed(ctx)
	}
	return ctx
}
