#!/bin/sh
set -e
name=lantern-$(cat /app/project/VERSION)
cd "$(mktemp -d)"
cp -pPR /app/project "$name"
rm -r "$name/build"
mkdir -p /app/dist
tar -czf "/app/dist/$name.tar.gz" --exclude=.env --exclude='*.log' "$name"
