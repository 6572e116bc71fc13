package rpc

import (
	"context"

	"google.golang.org/grpc/metadata"

	"github.com/chomp-cluster/chomp/internal/query"
)

// allowDisputedHeader is how a caller asks for answers despite a dispute.
const allowDisputedHeader = "chomp-allow-disputed"

// AllowDisputed is query.AllowDisputed, for questions to a server too.
func AllowDisputed(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(query.AllowDisputed(ctx), allowDisputedHeader, "true")
}

// asAllowed passes on what a caller has allowed.
func asAllowed(ctx context.Context) context.Context {
	if len(metadata.ValueFromIncomingContext(ctx, allowDisputedHeader)) > 0 {
		return AllowDisputed(ctx)
	}
	return ctx
}
