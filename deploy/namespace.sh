#!/bin/sh
# Creates the namespace once. The server opens its port some time before it can answer, hence the loop.
set -eu

for _ in $(seq 60); do
  temporal operator namespace describe --namespace default >/dev/null 2>&1 && exit 0
  temporal operator namespace create --namespace default --retention 720h || true
  sleep 2
done
echo 'The namespace could not be created.' >&2
exit 1
