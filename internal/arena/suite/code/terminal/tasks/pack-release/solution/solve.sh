#!/bin/sh
set -e
name=lantern-$(cat /app/project/VERSION)
cd "$(mktemp -d)"
cp -pPR /app/project "$name"
rm -r "$name/build" "$name/.env" "$name"/*/.env "$name"/*/*.log
mkdir -p /app/dist
tar -czf "/app/dist/$name.tar.gz" "$name"
