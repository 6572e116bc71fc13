#!/usr/bin/env bash
# Runs a command beside a throwaway S3 server on loopback, with the AWS variables set and
# CHOMP_TEST_S3 naming an empty bucket. Needs SeaweedFS (weed) and curl 7.75 on PATH.
# The server takes the eight ports from CHOMP_S3_PORT on.
set -euo pipefail

die() { echo "with-s3.sh: $*" >&2; exit 1; }
(($#)) || die "usage: with-s3.sh COMMAND..."
command -v weed >/dev/null || die "weed is not on PATH; conda-forge has it as seaweedfs"

port=${CHOMP_S3_PORT:-$((20000 + RANDOM % 1000 * 10))}
work=$(mktemp -d)
server=
stop() {
  if [[ -n $server ]]; then
    # An orderly stop takes many seconds, to save what is about to be deleted.
    kill -KILL "$server" 2>/dev/null || true
    wait "$server" 2>/dev/null || true
    # No flag moves these sockets.
    rm -f "/tmp/seaweedfs-"{"s3-grpc-$((port + 1))","master-grpc-$((port + 3))","volume-grpc-$((port + 5))","filer-grpc-$((port + 7))"}.sock
  fi
  rm -rf "$work"
}
trap stop EXIT

word() { od -An -N16 -tx1 /dev/urandom | tr -d ' \n'; }
unset "${!AWS_@}"
AWS_ACCESS_KEY_ID=$(word)
AWS_SECRET_ACCESS_KEY=$(word)
export AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_REGION=us-east-1
export AWS_ENDPOINT_URL=http://127.0.0.1:$port CHOMP_TEST_S3=s3://bucket
# A profile of the user's could name another server.
export AWS_CONFIG_FILE=$work/none AWS_SHARED_CREDENTIALS_FILE=$work/none
cat >"$work/s3.json" <<JSON
{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
  "credentials": [{"accessKey": "$AWS_ACCESS_KEY_ID", "secretKey": "$AWS_SECRET_ACCESS_KEY"}]}]}
JSON

# weed looks for settings in its working and home directories. A new server takes
# 15 s to make a second volume, so it makes them one at a time.
(cd "$work" && HOME=$work WEED_MASTER_VOLUME_GROWTH_COPY_1=1 exec weed server -dir="$work" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
  -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=1024 -volume.max=64 -volume.minFreeSpace=100MiB \
  -s3 -s3.config="$work/s3.json" -s3.iam=false -s3.port.iceberg=0 \
  -s3.port="$port" -s3.port.grpc=$((port + 1)) -s3.localSocket="$work/s3.sock" \
  -master.port=$((port + 2)) -master.port.grpc=$((port + 3)) \
  -volume.port=$((port + 4)) -volume.port.grpc=$((port + 5)) \
  -filer.port=$((port + 6)) -filer.port.grpc=$((port + 7)) -filer.localSocket="$work/filer.sock") >"$work/log" 2>&1 &
server=$!

request() {
  curl --silent --fail --noproxy '*' --max-time 10 --output /dev/null --aws-sigv4 "aws:amz:$AWS_REGION:s3" \
    --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' \
    --request "$1" "$AWS_ENDPOINT_URL/$2"
}
until request PUT bucket; do
  if ! kill -0 "$server" 2>/dev/null || ((SECONDS > 90)); then
    tail -n 20 "$work/log" >&2
    die "the server did not start"
  fi
  sleep 0.2
done

"$@"
